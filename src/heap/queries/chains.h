#pragma once

#include <algorithm>

#include "heap/graph.h"

namespace perfgap::heap {

// Objects that follow one another, as the nodes of a linked list do.
struct Chain {
    ObjectId last = none;
    uint64_t length = 1;
};

// The chain that starts at `first`: many objects in a row that are of no more than three classes, among which the
// first one's recurs. If there is none, it is `first` alone. `next` gives the object after one, or `none`.
template <typename Next>
Chain follow_chain(const Graph& graph, ObjectId first, Next next) {
    constexpr uint64_t shortest = 8;
    std::array<ClassId, 3> classes{graph.types[first], none, none};
    bool recurs = false;
    Chain chain{first};
    for (ObjectId id = next(first); id != none; id = next(id)) {
        const ClassId type = graph.types[id];
        if (type == classes[0]) {
            recurs = true;
        } else if (std::ranges::find(classes, type) == classes.end()) {
            // The pattern is set once it has come round.
            const auto free = std::ranges::find(classes, none);
            if (recurs || free == classes.end()) break;
            *free = type;
        }
        if (!recurs && chain.length > classes.size()) break;
        chain = {id, chain.length + 1};
    }
    return recurs && chain.length >= shortest ? chain : Chain{first};
}

}  // namespace perfgap::heap
