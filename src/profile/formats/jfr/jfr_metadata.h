#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/hash.h"
#include "profile/formats/jfr/jfr_stream.h"

// The types that a chunk of a JFR file declares.
namespace perfgap::profile::jfr {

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
    size_t index = 0;  // among the chunk's types
    Field::Encoding encoding = Field::Encoding::nested;
    std::vector<Field> fields;
    size_t leading_numbers = 0;  // so many of its first fields are single numbers
    bool only_numbers = false;

    // fields.size() if there is none.
    size_t index_of(std::string_view field) const {
        size_t found = 0;
        while (found < fields.size() && std::string_view(fields[found].name) != field) ++found;
        return found;
    }
    bool has(std::string_view field) const { return index_of(field) < fields.size(); }
};

class Metadata {
public:
    explicit Metadata(Stream stream);  // throws Damage
    Metadata(const Metadata&) = delete;

    const std::deque<Type>& types() const { return types_; }
    const Type* type(uint64_t id) const;
    const Type* string_type() const { return string_type_; }

private:
    std::deque<Type> types_;
    tsl::robin_map<uint64_t, const Type*, NumberHash> types_by_id_;
    const Type* string_type_ = nullptr;
};

// The JDK repeats a hundred kilobytes of metadata in each chunk, which may take longer to read than all the rest.
// Threads may share this.
class RecentMetadata {
public:
    std::shared_ptr<const Metadata> read(Stream stream);

private:
    std::mutex mutex_;
    std::deque<std::pair<std::string, std::shared_ptr<const Metadata>>> by_bytes_;
};

void skip_field(Stream& stream, const Field& field, int depth = 0);

}  // namespace perfgap::profile::jfr
