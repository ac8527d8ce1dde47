#pragma once

#include "heap/graph.h"

namespace perfgap::heap {

// One object, a chain of them, or many of one class that have their dominators in one node.
struct MergedNode {
    enum class Kind : uint8_t { roots, object, chain, group, rest };  // `rest` is what is too small for a node

    Kind kind = Kind::roots;
    uint32_t parent = 0;
    uint64_t objects = 0, retained = 0;
    std::vector<ObjectId> examples;  // the object, a chain's first, or some from all over a group
};

// The dominator tree down to `depth`, without nodes that retain under `least_retained`. Unlike `dominator_tree` it goes
// on below the many small objects of a collection, by taking them together. Node 0 is the roots, and parents come
// before their children. Each level takes one pass over the dominator column.
std::vector<MergedNode> merged_dominator_tree(const Graph& graph, uint32_t depth, uint64_t least_retained);

}  // namespace perfgap::heap
