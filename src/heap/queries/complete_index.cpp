#include "heap/queries/complete_index.h"

#include "heap/queries/class_census.h"
#include "heap/queries/inverse.h"
#include "heap/queries/stored_paths.h"

namespace perfgap::heap {

void complete_index(const Containers& containers, const Holders& holders, const Progress& progress) {
    const Graph& graph = holders.values().graph();
    for (const auto& [relation, stage] : {std::pair{Inverse::Of::references, "listing referrers"},
                                          {Inverse::Of::dominators, "listing what each object dominates"},
                                          {Inverse::Of::classes, "listing instances"},
                                          {Inverse::Of::largest_of_classes, "finding the largest instances"}}) {
        progress(stage, 0);
        const Inverse made(graph, relation);
    }
    progress("walking long collections", 0);
    containers.store_bookmarks();
    progress("adding up packages and loaders", 0);
    store_retained_by_group(graph);
    progress("finding the holders of common classes", 0);
    store_paths(holders);
}

}  // namespace perfgap::heap
