#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "profile/formats/jfr/jfr_metadata.h"

// One chunk of a JFR file, decoded by its own metadata: types, constant pools and events.
namespace perfgap::profile::jfr {

inline constexpr std::string_view magic{"FLR\0", 4};
inline constexpr size_t header_bytes = 68;

// The constants of one type in one chunk.
class Pool {
public:
    static constexpr size_t none = SIZE_MAX;

    // Where each starts, in the order of the file.
    const std::vector<const char*>& places() const { return places_; }
    // An index into those: that of the last with this key.
    size_t find(uint64_t key) const {
        if (!keys_.empty()) return size_t{slots_[slot_for(key)]} - 1;
        return key < slots_.size() ? size_t{slots_[key]} - 1 : none;
    }

    void read(Stream& stream, const Type& type);
    void make_index();  // after the last `read`

private:
    size_t slot_for(uint64_t key) const {
        for (size_t place = mix_bits(key);; ++place) {
            const size_t slot = place & (slots_.size() - 1);
            if (slots_[slot] == 0 || keys_[slots_[slot] - 1] == key) return slot;
        }
    }

    std::vector<const char*> places_;
    std::vector<uint64_t> keys_;   // none once the index is made, if they are so small that each has its own slot
    std::vector<uint32_t> slots_;  // indexes plus one, and 0 where free
};

class Chunk;

// A value of some type. A field that the type lacks, and any field of a null record, is zero or empty.
class Record {
public:
    Record() = default;
    Record(const Chunk& chunk, const Type& type, Stream stream) : chunk_(&chunk), type_(&type), stream_(stream) {}

    explicit operator bool() const { return type_ != nullptr; }
    const Type& type() const { return *type_; }
    bool has(std::string_view field) const { return type_ != nullptr && type_->has(field); }

    uint64_t number(std::string_view field) const { return find(field).number(); }  // also a key
    double real(std::string_view field) const;
    std::string text(std::string_view field) const;  // through a pool, and through a type that only wraps a string
    Record record(std::string_view field) const { return record_at(find(field)); }  // through a pool

    // Where the field starts. `field` is null if there is none.
    struct Place {
        const Field* field = nullptr;
        Stream stream;

        [[gnu::always_inline]] uint64_t number() {
            if (field == nullptr) return 0;
            return field->encoding == Field::Encoding::byte ? stream.byte() : stream.number();
        }
    };
    Place find(std::string_view field) const { return type_ == nullptr ? Place{} : at(type_->index_of(field)); }
    // Quicker, with Type::index_of.
    [[gnu::always_inline]] Place at(size_t index) const {
        if (index >= type_->fields.size()) return {};
        Stream stream = stream_;
        const size_t numbers = std::min(index, type_->leading_numbers);
        for (size_t i = 0; i < numbers; ++i) stream.skip_number();
        if (numbers < index) stream.at = after_fields(stream, numbers, index);
        return {&type_->fields[index], stream};
    }

private:
    const char* after_fields(Stream stream, size_t first, size_t end) const;
    Record record_at(Place place) const;

    const Chunk* chunk_ = nullptr;
    const Type* type_ = nullptr;
    Stream stream_;
};

class Chunk {
public:
    // `bytes` reach to the end of the file. Throws Damage.
    explicit Chunk(std::string_view bytes, RecentMetadata* recent = nullptr);
    Chunk(const Chunk&) = delete;

    // Of the chunk that the bytes start with, if they have all of it. Otherwise it is theirs.
    static size_t size_of(std::string_view bytes);

    size_t size() const { return bytes_.size(); }
    bool complete() const { return complete_; }
    size_t event_count() const { return event_count_; }

    // These count from 1970.
    int64_t start() const { return nanoseconds(start_ticks_); }
    int64_t end() const { return start() + static_cast<int64_t>(duration_ % (uint64_t{1} << 56)); }
    int64_t nanoseconds(uint64_t ticks) const;
    double seconds(uint64_t duration) const {
        return static_cast<double>(static_cast<int64_t>(duration)) / ticks_per_second_;
    }

    const std::shared_ptr<const Metadata>& metadata() const { return metadata_; }
    const std::deque<Type>& types() const { return metadata_->types(); }
    const Type* type(uint64_t id) const { return metadata_->type(id); }
    const Pool& pool(const Type& type) const { return pools_[type.index]; }
    Record constant(const Type& type, uint64_t key) const;
    Record constant_at(const Type& type, const char* place) const { return {*this, type, {place, events_end_}}; }

    // Calls `visit(type id, stream)` for each whole event.
    template <typename Visit>
    void for_each_event(Visit visit) const {
        for (Stream stream{bytes_.data() + header_bytes, events_end_}; stream.at < stream.end;) {
            Stream event = stream;
            const uint64_t size = event.number();
            event.end = stream.at += size;
            const uint64_t type_id = event.number();
            visit(type_id, event);
        }
    }

    std::string read_text(Stream& stream, int depth = 0) const;

private:
    void find_events_end();
    void read_pools(Stream stream);

    std::string_view bytes_;
    const char* events_end_ = nullptr;
    bool complete_ = true;
    uint64_t start_nanoseconds_ = 0, duration_ = 0, start_ticks_ = 0;
    double ticks_per_second_ = 1e9;
    size_t event_count_ = 0;
    std::shared_ptr<const Metadata> metadata_;
    std::vector<Pool> pools_;  // by the type's index
};

}  // namespace perfgap::profile::jfr
