#pragma once

#include "heap/graph.h"

namespace perfgap::heap {

// One object on a path, or a stretch of many from `first` to `last`.
struct PathStep {
    ObjectId first = none, last = none;
    uint64_t objects = 1;
    bool is_chain = true;  // if not, the stretch is the middle of a long path with no pattern
};

struct RootPath {
    State strength = State::strong;  // of its weakest reference
    std::vector<PathStep> steps;     // from the root to the object; at most a few hundred

    uint64_t length() const;
};

// The shortest among the strongest paths. The object must not be unreachable.
RootPath shortest_path(const Graph& graph, ObjectId id);

// The shortest path, and then others, strongest first. Each of those joins it through another reference.
std::vector<RootPath> distinct_paths(const Graph& graph, ObjectId id, size_t most);

// Why the first object of a path is a root. Null if the dump lacks its roots, and the object only stands in for one.
const Root* root_at(const Graph& graph, ObjectId id);

}  // namespace perfgap::heap
