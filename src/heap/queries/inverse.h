#pragma once

#include "heap/graph.h"

namespace perfgap::heap {

// For each object or class, the objects that point to it in some way. It is made when it is first needed, and then
// kept in the index.
class Inverse {
public:
    enum class Of : uint8_t { references, dominators, classes, largest_of_classes };

    // The last of those has up to so many of each class, those that retain most first.
    static constexpr size_t most_largest = 10'000;

    Inverse(const Graph& graph, Of relation);

    // For questions that one pass answers sooner than this could be made.
    static std::optional<Inverse> if_made(const Graph& graph, Of relation);

    // Ascending, and one that points to it several times comes as often. A dominator's are largest first, and `none`
    // has those that only the roots together dominate.
    std::span<const ObjectId> to(uint32_t target) const {
        const size_t list = target == none ? starts_.size() - 2 : target;
        return sources_.values().subspan(starts_[list], starts_[list + 1] - starts_[list]);
    }
    [[gnu::always_inline]] void prefetch(uint32_t target) const { starts_.prefetch(target); }

private:
    explicit Inverse(const Path& folder);

    WideColumn starts_;
    Column<ObjectId> sources_;
};

}  // namespace perfgap::heap
