#pragma once

#include "heap/queries/merged_paths.h"

// The merged paths of each common class, kept in the index. One pass finds them for all such classes.
namespace perfgap::heap {

// The holders must not be told apart by loader.
void store_paths(const Holders& holders, uint64_t least_objects = 10'000);

// As merge_paths gives them with retained sizes, but for nodes that hold nothing. Empty unless they were stored.
std::optional<MergedPaths> find_stored_paths(const Graph& graph, const ClassSet& classes);

}  // namespace perfgap::heap
