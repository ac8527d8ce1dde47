#pragma once

#include <vector>

#include "heap/model.h"
#include "heap/window.h"

namespace perfgap::heap {

struct WeighedObject {
    ObjectId id = none;
    uint64_t bytes = 0;
};

// Largest first, and equal ones in the order of the dump.
inline constexpr auto is_larger = [](const WeighedObject& a, const WeighedObject& b) {
    return a.bytes != b.bytes ? a.bytes > b.bytes : a.id < b.id;
};

// Finds the largest of many objects in linear time.
class Largest {
public:
    explicit Largest(size_t most) : most_(most) {}

    void add(WeighedObject object) {
        if (!is_larger(object, floor_)) return;
        kept_.push_back(object);
        if (kept_.size() / 2 > most_) drop_from(most_);
    }

    void merge(const Largest& other) {
        for (const WeighedObject& object : other.kept_) add(object);
    }

    // In order, without the first `skip`.
    std::vector<WeighedObject> finish(size_t skip = 0) {
        if (kept_.size() > most_) drop_from(most_);
        const auto first = kept_.begin() + static_cast<ptrdiff_t>(std::min(skip, kept_.size()));
        std::ranges::nth_element(kept_, first, is_larger);
        std::ranges::sort(first, kept_.end(), is_larger);
        return {first, kept_.end()};
    }

private:
    void drop_from(size_t place) {
        std::ranges::nth_element(kept_, kept_.begin() + static_cast<ptrdiff_t>(place), is_larger);
        floor_ = kept_[place];
        kept_.resize(place);
    }

    size_t most_;
    WeighedObject floor_;
    std::vector<WeighedObject> kept_;
};

}  // namespace perfgap::heap
