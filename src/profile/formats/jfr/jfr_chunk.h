#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

// One chunk of a JFR file, decoded by its own metadata: types, constant pools and events.
namespace perfgap::profile::jfr {

inline constexpr std::string_view magic{"FLR\0", 4};
inline constexpr size_t header_bytes = 68;

// Thrown with the place at which a chunk stops making sense.
struct Damage {
    const char* place;
    const char* cause;
};

struct Stream {
    const char *at = nullptr, *end = nullptr;

    uint8_t byte() {
        if (at == end) [[unlikely]]
            throw Damage{at, "a value runs past the end of its record"};
        return *at++;
    }
    // Seven bits a byte, and all eight of the ninth.
    uint64_t number() {
        uint64_t value = 0;
        for (int shift = 0; shift < 56; shift += 7) {
            const uint8_t next = byte();
            value |= static_cast<uint64_t>(next & 0x7F) << shift;
            if (next < 0x80) return value;
        }
        return value | static_cast<uint64_t>(byte()) << 56;
    }
    // Of things that each take a byte at least.
    uint64_t count() {
        const uint64_t value = number();
        if (value > static_cast<uint64_t>(end - at)) throw Damage{at, "a count is larger than its record"};
        return value;
    }
};

struct Type;

struct Field {
    enum class Encoding : uint8_t { number, byte, float32, float64, text, nested };

    std::string name;
    const Type* type = nullptr;
    Encoding encoding = Encoding::number;  // a key into a pool is a number
    bool is_key = false, is_array = false;
};

struct Type {
    uint64_t id = 0;
    std::string name;
    std::vector<Field> fields;
    bool only_numbers = false;
    std::vector<const char*> constants;        // where each starts, in the order of the file
    tsl::robin_pg_map<uint64_t, size_t> pool;  // by key, an index into `constants`

    size_t index_of(std::string_view field) const;  // fields.size() if there is none
    bool has(std::string_view field) const { return index_of(field) < fields.size(); }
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
    Record record(std::string_view field) const;     // through a pool

    // Where the field starts. `field` is null if there is none.
    struct Place {
        const Field* field = nullptr;
        Stream stream;

        uint64_t number() {
            if (field == nullptr) return 0;
            return field->encoding == Field::Encoding::byte ? stream.byte() : stream.number();
        }
    };
    Place find(std::string_view field) const { return type_ == nullptr ? Place{} : at(type_->index_of(field)); }
    Place at(size_t index) const;  // quicker, with Type::index_of

private:
    const Chunk* chunk_ = nullptr;
    const Type* type_ = nullptr;
    Stream stream_;
};

class Chunk {
public:
    // `bytes` reach to the end of the file. Throws Damage.
    explicit Chunk(std::string_view bytes);
    Chunk(const Chunk&) = delete;

    size_t size() const { return bytes_.size(); }
    bool complete() const { return complete_; }

    // These count from 1970.
    int64_t start() const { return nanoseconds(start_ticks_); }
    int64_t end() const { return start() + static_cast<int64_t>(duration_ % (uint64_t{1} << 56)); }
    int64_t nanoseconds(uint64_t ticks) const;
    double seconds(uint64_t duration) const {
        return static_cast<double>(static_cast<int64_t>(duration)) / ticks_per_second_;
    }

    const std::deque<Type>& types() const { return types_; }
    const Type* type(uint64_t id) const;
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
    void read_metadata(Stream stream);
    void read_pools(Stream stream);

    std::string_view bytes_;
    const char* events_end_ = nullptr;
    bool complete_ = true;
    uint64_t start_nanoseconds_ = 0, duration_ = 0, start_ticks_ = 0;
    double ticks_per_second_ = 1e9;
    std::deque<Type> types_;
    std::map<uint64_t, Type*> types_by_id_;
    const Type* string_type_ = nullptr;
};

void skip_field(Stream& stream, const Field& field, int depth = 0);

}  // namespace perfgap::profile::jfr
