#pragma once

#include "heap/queries/inverse.h"
#include "os/waiting.h"

namespace perfgap::heap {

// Calls `visit(id, group)` for each object of the dominator tree that no other of its group dominates.
// `children` is the inverse of the dominators.
template <typename GroupOf, typename Visit>
void for_each_outermost(const Graph& graph, const Inverse& children, size_t groups, GroupOf group_of, Visit visit) {
    struct Level {
        std::span<const ObjectId> left;
        uint32_t opened = none;  // the group whose outermost object these lie under
    };
    std::vector<uint8_t> is_open(groups);
    std::vector<Level> levels{{children.to(none)}};
    for (uint32_t steps = 0; !levels.empty(); ++steps) {
        if (steps % (1 << 20) == 0) os::throw_if_interrupted();
        Level& level = levels.back();
        if (level.left.empty()) {
            if (level.opened != none) is_open[level.opened] = 0;
            levels.pop_back();
            continue;
        }
        constexpr size_t far = 16, near = 8;
        if (level.left.size() > far) {
            __builtin_prefetch(&graph.types[level.left[far]]);
            graph.retained.prefetch(level.left[far]);
            children.prefetch(level.left[far]);
            __builtin_prefetch(children.to(level.left[near]).data());
        }
        const ObjectId id = level.left.front();
        level.left = level.left.subspan(1);
        const uint32_t group = group_of(id);
        const bool is_outermost = is_open[group] == 0;
        if (is_outermost) visit(id, group);
        const std::span<const ObjectId> below = children.to(id);
        if (below.empty()) continue;
        is_open[group] = 1;
        // So a long chain takes no level for each link.
        if (level.left.empty() && !is_outermost) {
            level.left = below;
        } else {
            levels.push_back({below, is_outermost ? group : none});
        }
    }
}

}  // namespace perfgap::heap
