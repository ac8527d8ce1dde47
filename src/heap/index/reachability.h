#pragma once

#include "heap/index/links.h"
#include "heap/index/scratch.h"

namespace perfgap::heap {

struct Reachability {
    // The dominator tree hangs from these: the roots and, where roots may be missing, the objects that stand in.
    std::vector<ObjectId> entries;
    // By object: its state in the low bits, and whether its referent is held more strongly by others.
    Scratch<uint8_t> marks;
    static constexpr uint8_t state_bits = 7, idle_referent = 8;

    State state(ObjectId id) const { return static_cast<State>(marks[id] & state_bits); }

    // The references that can keep their targets alive are those to objects held no more strongly. A weak reference to
    // an object that is also held strongly must not take it out of what its holder retains.
    std::span<const ObjectId> candidates(const Links& links, ObjectId id) const {
        return links.from(id).subspan((marks[id] & idle_referent) != 0 ? 1 : 0);
    }
    bool holds(ObjectId source, ObjectId target) const {
        return target != none && (state(source) == State::strong || state(target) >= state(source));
    }
};

// A class object keeps the values of ClassValue in a map, and HotSpot leaves that field out of a dump.
void assume_class_value_roots(Description& description, const Path& index);

// Writes each object's state, and its referrer on a shortest path of that strength. A thread refers to whatever it is
// working on, so paths through one count only where there is no other, and those through its stack after them.
Reachability write_reachability(const Description& description, const Path& index, const ScratchSpace& space);

}  // namespace perfgap::heap
