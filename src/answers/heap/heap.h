#pragma once

#include "answers/heap/dump.h"
#include "answers/presentation.h"
#include "heap/queries/class_census.h"
#include "heap/traced.h"

// Answers about heap dumps. Each refuses a wrong request before it opens the dump.
namespace perfgap::answers {

struct HeapRequest {
    Presentation presentation;
    size_t skip = 0;  // rows to pass over, in the answers that can have very many
};

struct ClassChoice {
    std::string name;
    bool subclasses = false;
    std::vector<std::string> conditions;
    std::string site, generations;
    std::string package;  // as a histogram by package names it
    std::string loader;   // an address, or "boot"
};

// In the order of heap::CensusBy.
inline constexpr auto census_names =
    std::to_array<std::string_view>({"class", "package", "loader", "site", "file", "gem", "generation"});

enum class HeapOrder : uint8_t { usual, bytes, objects, retained };

// What is in a dump.

// Adds to the index what makes questions about single objects quick.
report::Document heap_index(HeapDump& dump, const HeapRequest& request);

report::Document heap_summary(HeapDump& dump, const HeapRequest& request);

struct HistogramRequest : HeapRequest {
    ClassChoice classes;
    heap::CensusBy by = heap::CensusBy::type;
    HeapOrder order = HeapOrder::usual;
    bool live = false, layout = false;

    bool needs_reachability() const { return live || order == HeapOrder::retained; }
    bool needs_origins() const { return heap::is_origin(by) || !classes.site.empty() || !classes.generations.empty(); }
};
report::Document heap_histogram(HeapDump& dump, const HistogramRequest& request);

struct InstancesRequest : HeapRequest {
    ClassChoice classes;
    heap::StateSet states;  // none means all
    std::vector<std::string> fields;
    HeapOrder order = HeapOrder::usual;
    bool retained = false;
};
report::Document heap_instances(HeapDump& dump, const InstancesRequest& request);

struct ShowRequest : HeapRequest {
    std::string address;
};
report::Document heap_show(HeapDump& dump, const ShowRequest& request);

struct CollectionsRequest : HeapRequest {
    double least_fill = 0.33;  // a JDK collection that has only grown is fuller than this
};
report::Document heap_collections(HeapDump& dump, const CollectionsRequest& request);

struct SqlRequest : HeapRequest {
    std::string statement;
};
report::Document heap_sql(HeapDump& dump, const SqlRequest& request);

// These two let go of each dump before they open the next.

struct DuplicatesRequest : HeapRequest {
    ClassChoice classes;
    std::vector<std::string> by;
    bool all = false, deep = false;
};
report::Document heap_duplicates(std::vector<std::shared_ptr<HeapDump>> dumps, const DuplicatesRequest& request);

struct HeapDiffRequest : HeapRequest {
    heap::CensusBy by = heap::CensusBy::type;
    bool all = false;
};
report::Document heap_diff(std::shared_ptr<HeapDump> before, std::shared_ptr<HeapDump> after,
                           const HeapDiffRequest& request);

// What keeps it there.

struct RetentionRequest : HeapRequest {
    bool values = false;  // show what strings, boxes and arrays hold
};
report::Document heap_report(HeapDump& dump, const RetentionRequest& request);

struct DominatorsRequest : RetentionRequest {
    std::string address;  // empty for the GC roots
    int depth = 1;
    double least_share = 0.01;
    bool by_class = false;
    bool fold_chains = false;  // in the list; the tree always does
};
report::Document heap_dominators(HeapDump& dump, const DominatorsRequest& request);

struct RootPathRequest : RetentionRequest {
    std::string address;
    int paths = 1;
};
report::Document heap_path(HeapDump& dump, const RootPathRequest& request);

struct HoldersRequest : HeapRequest {
    ClassChoice classes;
};
report::Document heap_holders(HeapDump& dump, const HoldersRequest& request);

struct HeapThreadsRequest : RetentionRequest {
    std::string thread;  // an address or a part of a name
};
report::Document heap_threads(HeapDump& dump, const HeapThreadsRequest& request);

struct HeapLeaksRequest : RetentionRequest {
    double least_share = 0.1;
    // In a JVM that has only just started, the JDK's own data makes up more than that share.
    uint64_t least_bytes = 1 << 20;
};
report::Document heap_leaks(HeapDump& dump, const HeapLeaksRequest& request);

// The indexes of all dumps.

struct HeapCacheRequest : HeapRequest {
    bool clear = false;
};
report::Document heap_cache(const HeapCacheRequest& request, const heap::Notice& notice);

}  // namespace perfgap::answers
