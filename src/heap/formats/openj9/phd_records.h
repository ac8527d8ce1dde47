#pragma once

#include "heap/formats/cursor.h"

// The records of a portable heap dump. Each gives its address as a distance from the one before, and its references
// as distances from itself, without the null ones.
namespace perfgap::heap::phd {

inline constexpr std::string_view signature{"\0\x12portable heap dump", 20};

// All that a walk needs to carry on from a record.
struct Position {
    uint64_t offset = 0;
    uint64_t previous_address = 0;
    std::array<uint64_t, 4> recent_classes{};
    size_t classes_cached = 0;
};

struct Header {
    uint32_t version = 0;
    uint32_t word_bytes = 4;
    int distance_shift = 2;  // distances count units of 4 bytes, or 8 in the oldest dumps
    bool has_short_hashes = false;
    Position start;
};

Header read_header(const DumpFile& file);

struct Record {
    enum class Kind : uint8_t { instance, primitive_array, object_array, class_object };

    Kind kind = Kind::instance;
    Type element = Type::reference;
    uint64_t address = 0;
    uint64_t class_address = 0;  // an instance's class, an array's element class, or a class's superclass
    uint64_t length = 0;
    uint64_t bytes = 0;  // of an array, from version 6; of a class, the size of its instances
    std::string name;    // of a class

    uint64_t reference_count = 0, references_offset = 0;
    size_t reference_width = 0;
    const char* references = nullptr;  // null where they are too many to keep in the buffer
};

class Walk {
public:
    Walk(const DumpFile& file, const Header& header, const Position& start)
        : file_(file), header_(header), position_(start), cursor_(file, start.offset) {}

    // False at the dump's end mark. Throws EndOfDump in a record that is cut short.
    bool next(Record& record);

    // Of the next record.
    const Position& position() const { return position_; }

    // Only for the latest record.
    template <typename Visit>
    void for_each_reference(const Record& record, Visit visit) const {
        const size_t width = record.reference_width;
        if (record.references != nullptr) [[likely]] {
            for (uint64_t i = 0; i < record.reference_count; ++i)
                visit(shifted(record.address, record.references + i * width, width));
            return;
        }
        Cursor cursor(file_, record.references_offset);
        for (uint64_t i = 0; i < record.reference_count; ++i) visit(shifted(record.address, cursor.take(width), width));
    }

private:
    uint64_t shifted(uint64_t address, const char* distance, size_t width) const {
        const size_t unused_bits = 64 - 8 * width;
        const int64_t units = static_cast<int64_t>(big_endian(distance, width) << unused_bits) >> unused_bits;
        address += static_cast<uint64_t>(units) << header_.distance_shift;
        return header_.word_bytes == 4 ? static_cast<uint32_t>(address) : address;
    }

    void read_address(Record& record, size_t width);
    void read_instance_class(Record& record);
    void skip_hash(bool has_long_hash);
    const char* read_references(Record& record, uint64_t count, size_t width, size_t bytes_after = 0);
    void read_compact_instance(Record& record, uint8_t tag);
    void read_primitive_array(Record& record, uint8_t type, size_t width, bool has_long_hash);
    void read_flagged(Record& record, uint8_t tag);

    const DumpFile& file_;
    const Header& header_;
    Position position_;
    Cursor cursor_;
};

}  // namespace perfgap::heap::phd
