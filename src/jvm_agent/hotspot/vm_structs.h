#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace perfgap::jvm {

// The tables in which HotSpot describes its own data for debuggers. On another JVM every look-up comes back empty.
class VmStructs {
public:
    // `library` is a handle from dlopen.
    explicit VmStructs(void* library) : library_(library) {}

    struct Field {
        std::string_view type;
        uintptr_t place = 0;  // an offset, or the address of a static field
        bool is_static = false;
    };

    std::optional<Field> field(std::string_view owner, std::string_view name) const;
    std::optional<size_t> size_of(std::string_view type) const;
    std::optional<int32_t> constant(std::string_view name) const;

private:
    uint64_t exported(const char* name) const;
    // The address of a column in the entry that has a name, in one of the tables that have one name for each.
    std::optional<uintptr_t> cell(const std::string& table, const char* name_column, std::string_view name,
                                  const char* column) const;

    void* library_;
};

// Looks up a set of fields that are of use only if all exist.
class RequiredFields {
public:
    explicit RequiredFields(const VmStructs& structs) : structs_(structs) {}

    // A field that has become static, or has ceased to be, counts as missing.
    uintptr_t operator()(std::string_view owner, std::string_view name) { return place_of(owner, name, false); }
    uintptr_t address_of(std::string_view owner, std::string_view name) { return place_of(owner, name, true); }
    size_t size_of(std::string_view type) {
        const auto size = structs_.size_of(type);
        complete_ = complete_ && size;
        return size.value_or(0);
    }
    // For what was renamed between releases.
    std::string_view either(std::string_view owner, std::string_view other_owner, std::string_view name) const {
        return structs_.field(owner, name) ? owner : other_owner;
    }
    bool complete() const { return complete_; }

private:
    uintptr_t place_of(std::string_view owner, std::string_view name, bool is_static) {
        const auto field = structs_.field(owner, name);
        complete_ = complete_ && field && field->is_static == is_static;
        return field ? field->place : 0;
    }

    const VmStructs& structs_;
    bool complete_ = true;
};

}  // namespace perfgap::jvm
