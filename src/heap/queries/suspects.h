#pragma once

#include "heap/queries/dominator_tree.h"

namespace perfgap::heap {

// Objects that are known to belong together. What they retain is one suspect, and no part of another.
struct Claim {
    std::vector<ObjectId> members;
    bool whatever_its_size = false;
};

// Something that retains much of the heap: one object, many of one class that only the roots together dominate, or a
// claim.
struct Suspect {
    ClassId group = none;   // the class, if it is a group
    uint32_t claim = none;  // its index, if it is one
    uint64_t objects = 1;   // in the group or the chain
    uint64_t retained = 0;  // without what other suspects within it retain
    // Where memory fans out into many smaller objects. For a group, the object through which most members are
    // reached, or `none` if they have none in common.
    ObjectId accumulation_point = none;
    ObjectId example = none;            // the largest member of a group or claim
    ObjectId holder = none;             // the top-level dominator of a single suspect
    std::vector<ClassAmount> contents;  // all that it retains, with their own sizes; largest first
    std::vector<WeighedObject> sample;  // of the same, each with the bytes that it stands for
};

// Those that retain `least_bytes` and 1% of the heap or more, largest first. No byte belongs to two of them.
std::vector<Suspect> find_suspects(const Graph& graph, uint64_t least_bytes, std::span<const Claim> claims = {});

}  // namespace perfgap::heap
