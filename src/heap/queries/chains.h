#pragma once

#include <algorithm>
#include <map>

#include "base/hash.h"
#include "heap/graph.h"

namespace perfgap::heap {

// Objects that follow one another, as the nodes of a linked list do.
struct Chain {
    ObjectId last = none;
    uint64_t length = 1;
};

// Where long chains end, as seen from a few of their links, so that another walk along one need not go far.
struct ChainShortcuts {
    using Classes = std::array<ClassId, 3>;

    static bool starts_one(ObjectId link) { return mix_bits(link) % 4096 == 0; }

    std::map<std::pair<ObjectId, Classes>, Chain> rests;  // each without the link that it starts from
};

// The chain that starts at `first`: many objects in a row that are of no more than three classes, among which the
// first one's recurs. If there is none, it is `first` alone. `next` gives the object after one, or `none`.
template <typename Next>
Chain follow_chain(const Graph& graph, ObjectId first, Next next, ChainShortcuts* shortcuts = nullptr) {
    constexpr uint64_t shortest = 8;
    ChainShortcuts::Classes classes{graph.types[first], none, none};
    bool recurs = false;
    Chain chain{first};
    std::vector<Chain> passed;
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
        if (shortcuts == nullptr || !recurs || !ChainShortcuts::starts_one(id)) continue;
        if (const auto rest = shortcuts->rests.find({id, classes}); rest != shortcuts->rests.end()) {
            chain = {rest->second.last, chain.length + rest->second.length};
            break;
        }
        passed.push_back(chain);
    }
    for (const Chain& start : passed)
        shortcuts->rests[{start.last, classes}] = {chain.last, chain.length - start.length};
    return recurs && chain.length >= shortest ? chain : Chain{first};
}

}  // namespace perfgap::heap
