#pragma once

#include "heap/graph.h"
#include "heap/window.h"

// One level of the dominator tree, a page at a time.
namespace perfgap::heap {

struct DominatedObject {
    ObjectId id = none;
    uint64_t chain_length = 1;
    uint64_t bytes = 0;  // its own, or those of the chain's links
};

struct DominatedPage {
    std::vector<DominatedObject> listed;  // those that retain most come first
    uint64_t count = 0;
    DominatedObject top;
};

// What `top` immediately dominates; `none` stands for the GC roots. With `fold_chains`, an object that starts a chain
// stands for all its links, as in dominator_tree.
DominatedPage find_dominated(const Graph& graph, ObjectId top, Window window, bool fold_chains);

}  // namespace perfgap::heap
