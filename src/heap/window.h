#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace perfgap::heap {

// The part of a long list that is wanted.
struct Window {
    size_t skip = 0, limit = SIZE_MAX;

    size_t end() const { return limit > SIZE_MAX - skip ? SIZE_MAX : skip + limit; }

    template <typename T>
    std::span<T> of(std::span<T> all) const {
        return all.first(std::min(end(), all.size())).subspan(std::min(skip, all.size()));
    }
};

}  // namespace perfgap::heap
