#pragma once

#include "heap/queries/class_set.h"
#include "heap/queries/inverse.h"

namespace perfgap::heap {

// The objects of some classes, in the order of the dump. They come from the index's lists if it has them and that is
// quicker than a pass. Threads may share one.
class ClassMembers {
public:
    ClassMembers(const Graph& graph, const ClassSet& classes);
    ClassMembers(const ClassMembers&) = delete;

    // Empty if they must be searched for.
    const std::optional<std::span<const ObjectId>>& list() const { return list_; }

    // Those whose ids lie from `begin` to before `end`.
    template <typename Visit>
    void for_each(uint64_t begin, uint64_t end, Visit visit) const {
        if (!list_) return for_each_object_of(graph_, classes_, begin, end, visit);
        for (auto id = std::ranges::lower_bound(*list_, begin); id != list_->end() && *id < end; ++id) visit(*id);
    }

private:
    const Graph& graph_;
    const ClassSet& classes_;
    std::optional<Inverse> by_class_;
    std::vector<ObjectId> merged_;
    std::optional<std::span<const ObjectId>> list_;
};

}  // namespace perfgap::heap
