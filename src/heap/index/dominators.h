#pragma once

#include "heap/index/reachability.h"

namespace perfgap::heap {

// Objects are numbered from 1 in the order of a depth-first search. 0 stands for all the roots together.
struct DominatorTree {
    Scratch<uint32_t> numbers;     // by object; 0 for an unreachable one
    Scratch<uint32_t> dominators;  // by number: the immediate one, whose number is always lower
    uint32_t last_number = 0;
};

DominatorTree find_dominators(const Path& index, Reachability reachability, const ScratchSpace& space);

}  // namespace perfgap::heap
