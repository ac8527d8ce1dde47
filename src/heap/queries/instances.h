#pragma once

#include "heap/queries/field_filter.h"
#include "heap/queries/origins.h"
#include "heap/traced.h"
#include "heap/window.h"

namespace perfgap::heap {

struct InstanceQuery {
    ClassSet classes;
    FieldFilters filters;
    OriginFilter origins;
    StateSet states = StateSet().set();
    const WideColumn* largest_first = nullptr;  // the column to order by; otherwise the order is the dump's
    Window window;
};

struct Instances {
    std::vector<ObjectId> listed;       // those in the window
    std::vector<ClassTotals> by_class;  // of all that match; in the order of the query's classes
};

Instances find_instances(const Graph& graph, const InstanceQuery& query);

struct DirectReferrers {
    std::vector<ObjectId> listed;  // those in the window; of all, the one on the shortest path from a root is first
    uint64_t count = 0;
};

// The objects that refer to one. This reads all references, unless their inverse has been made.
DirectReferrers find_direct_referrers(const Graph& graph, ObjectId target, Window window);

// Whether the dump has so few dead objects that a collection probably ran just before it.
bool lacks_dead_objects(const Graph& graph);
bool lacks_dead_objects(const Description& description, uint64_t dead);

}  // namespace perfgap::heap
