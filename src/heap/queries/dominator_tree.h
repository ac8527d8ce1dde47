#pragma once

#include "heap/queries/inverse.h"
#include "heap/queries/largest.h"

namespace perfgap::heap {

struct ClassAmount {
    ClassId type = none;
    ObjectTotal amount;
};

// Largest first, and equal ones by class.
void sort_by_bytes(std::vector<ClassAmount>& amounts);

// The objects that have a place in the dominator tree: the live ones, and those of unknown state.
ObjectTotal not_unreachable(const ClassTotals& totals);
uint64_t total_retained(const Graph& graph);
// The classes whose instances retain anything, with those bytes; largest first.
std::vector<ClassAmount> retained_by_class(const Graph& graph);

// False where the dominator reaches the object only through others.
bool is_held_by_its_dominator(const Graph& graph, ObjectId id);

// The object that `id` refers to and dominates, and that makes up half of what it retains or more.
ObjectId heavy_child(const Graph& graph, ObjectId id);

// Visits what the links of a chain of heavy children dominate besides one another.
template <typename Visit>
void for_each_below_chain(const Graph& graph, const Inverse& children, ObjectId link, uint64_t length, Visit visit) {
    for (; length > 0; --length) {
        const ObjectId next = length == 1 ? none : heavy_child(graph, link);
        for (const ObjectId child : children.to(link)) {
            if (child != next) visit(child);
        }
        link = next;
    }
}

struct TreeNode {
    ObjectId object = none;  // `none` stands for the GC roots together
    // A chain in which each object dominates the next, such as a linked list, is one node.
    uint64_t chain_length = 1;
    uint64_t retained = 0;
    uint32_t parent = none, depth = 0;
    std::vector<uint32_t> children;  // largest first
    // The objects it immediately dominates that have no node, by class, with the bytes they retain. Largest first.
    std::vector<ClassAmount> others;
};

// How much of a tree to build.
struct TreeShape {
    uint32_t depth = 1;
    size_t width = 20;            // children of a node, at most
    uint64_t least_retained = 0;  // by any node
    bool fold_chains = false;
};

// The upper part of the dominator tree below `top`, which is node 0. Parents come before their children.
// Each level below the roots' own takes one pass over the dominator column, unless its inverse has been made.
std::vector<TreeNode> dominator_tree(const Graph& graph, ObjectId top, const TreeShape& shape);

}  // namespace perfgap::heap
