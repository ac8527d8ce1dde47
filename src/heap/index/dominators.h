#pragma once

#include "heap/index/depth_first.h"

namespace perfgap::heap {

// Objects have the numbers of the search.
struct DominatorTree {
    Scratch<uint32_t> numbers;     // by object; 0 for an unreachable one
    Scratch<uint32_t> dominators;  // by number: the immediate one, whose number is always lower
    uint32_t last_number = 0;
};

DominatorTree find_dominators(SearchTree tree, const ScratchSpace& space);

}  // namespace perfgap::heap
