#include "answers/heap/retention_view.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

std::string_view meaning_of_state(heap::State state) {
    constexpr std::array<std::string_view, heap::state_names.size()> meanings{
        "is strongly reachable",
        "is only softly reachable: the JVM frees it when memory runs short",
        "is only weakly reachable: a coming collection frees it",
        "is kept only until a finalizer has run",
        "is only phantom reachable: the program cannot use it again",
        "is unreachable: no path leads to it from a GC root, and a coming collection frees it",
        "has no strong path from a known root. This dump lacks some roots, so it may be live or dead"};
    return meanings[static_cast<size_t>(state)];
}

}  // namespace

report::Document heap_path(HeapDump& dump, const RootPathRequest& request) {
    constexpr int most_paths = 1000;
    if (request.paths < 1 || request.paths > most_paths) throw UsageError("--paths goes from 1 to {}", most_paths);
    const RetentionView view(dump, request);
    const heap::ObjectId id = object_named(view.values, request.address);
    const heap::State state = view.graph.states[id];
    const std::vector<heap::RootPath> paths = state == heap::State::unreachable
                                                  ? std::vector<heap::RootPath>{}
                                                  : heap::distinct_paths(view.graph, id, request.paths);

    report::Document document = view.new_document("path");
    document.headline = {fmt::format("{} {}.", view.name_and_address(id), meaning_of_state(state))};
    if (!paths.empty() && std::ssize(paths) < request.paths)
        document.headline.emplace_back("No further reference joins its shortest path.");
    document.summary.insert(
        document.summary.end(),
        {{"state", "", reachability_cell(view.graph.states[id])},
         {"retained", "", report::bytes(view.graph.retained[id])},
         {"paths", "", report::count(std::ssize(paths))},
         {"length", "", paths.empty() ? report::Cell{} : report::count(paths.front().length() - 1)}});
    document.tables.push_back(view.path_table(paths, {"path", "Path"}));
    return document;
}

}  // namespace perfgap::answers
