#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace perfgap {

// Ids are dense, so they index plain vectors; distinct enums keep them from being mixed up.
enum class NameId : uint32_t { empty = 0 };

template <typename Id>
    requires std::is_enum_v<Id>
constexpr size_t index_of(Id id) {
    return static_cast<size_t>(id);
}

// Stores each distinct string once.
class Names {
public:
    Names() { intern(""); }
    Names(const Names& other) {
        ids_.reserve(other.size());
        for (const std::string& text : other.texts_) intern(text);
    }
    Names(Names&&) noexcept = default;
    Names& operator=(Names&&) noexcept = default;

    NameId intern(std::string_view text) {
        if (const auto known = find(text)) return *known;
        const auto id = static_cast<NameId>(texts_.size());
        ids_.emplace(texts_.emplace_back(text), id);
        return id;
    }
    std::optional<NameId> find(std::string_view text) const {
        const auto found = ids_.find(text);
        return found == ids_.end() ? std::nullopt : std::optional(found->second);
    }
    const std::string& operator[](NameId id) const { return texts_[index_of(id)]; }
    size_t size() const { return texts_.size(); }

private:
    std::deque<std::string> texts_;  // a deque, so that the keys of ids_ never move
    tsl::robin_map<std::string_view, NameId> ids_;
};

}  // namespace perfgap
