#pragma once

#include "heap/queries/class_set.h"
#include "heap/queries/dominator_tree.h"
#include "heap/queries/holders.h"

// The shortest paths from the roots to many objects, reduced to their holders and merged into one tree.
namespace perfgap::heap {

// What a holder is the nearest one for.
struct Holding {
    ObjectTotal amount;
    uint64_t retained = 0;    // where it was asked for. An object that another of them retains counts for that one.
    ObjectId example = none;  // the first in the dump

    Holding& operator+=(const Holding& more);
};

// A path that returns to a class, as in a list or a tree, goes on from where it first met that class.
struct MergedPaths {
    struct Node {
        HolderId holder = none;
        uint32_t parent = none;  // it comes earlier
        Holding own, with_children;
    };
    std::vector<Holder> holders;
    std::vector<Node> nodes;

    // Sets `with_children` from `own`.
    void add_up();
    const Holder& holder_of(uint32_t node) const { return holders[nodes[node].holder]; }
    // The holders before a node's, from the first after the root on.
    std::vector<Holder> before(uint32_t node) const;
};

// Of the objects of these classes that are not unreachable.
MergedPaths merge_paths(const Holders& holders, const ClassSet& classes, bool with_retained);

struct ClassHolding {
    ClassId type = none;
    uint32_t node = none;
    Holding held;
};

// The same for each of the classes on its own, with retained sizes: one tree that holds nothing, and by class what
// its nodes hold.
std::pair<MergedPaths, std::vector<ClassHolding>> merge_paths_by_class(const Holders& holders, const ClassSet& classes);

// None of the objects may be unreachable.
MergedPaths merge_paths(const Holders& holders, std::span<const WeighedObject> objects);

struct HolderTotal : Holding {
    Holder holder;
    std::vector<Holder> under;  // the path to the holder that has the most bytes, from the root on
};

// Largest first.
std::vector<HolderTotal> total_by_holder(const MergedPaths& paths);

// Who holds the objects of these classes.
std::vector<HolderTotal> find_holders(const Values& values, const ClassSet& classes);

}  // namespace perfgap::heap
