#include "answers/heap/cells.h"
#include "base/units.h"
#include "heap/queries/slack.h"

namespace perfgap::answers {
namespace {

report::Table slack_classes_table(const heap::Graph& graph, const heap::SlackCensus& census) {
    report::Table table{.key = "classes",
                        .title = "By class",
                        .columns = {{"class"},
                                    {"count"},
                                    {"empty"},
                                    {"sparse"},
                                    {"wasted_bytes", "wasted"},
                                    {"empty_bytes", "", report::Audience::scripts},
                                    {"sparse_bytes", "", report::Audience::scripts}},
                        .default_limit = 10};
    for (const heap::SlackTotals& row : census.by_class) {
        if (row.wasted_bytes() == 0) break;
        table.rows.push_back({report::text(graph.classes()[row.type].name), report::count(row.count),
                              report::count(row.empty.objects), report::count(row.sparse.objects),
                              report::bytes(row.wasted_bytes()), report::bytes(row.empty.bytes),
                              report::bytes(row.sparse.bytes)});
    }
    return table;
}

report::Table slack_holders_table(const heap::Values& values, const heap::SlackCensus& census) {
    const heap::Graph& graph = values.graph();
    report::Table table{
        .key = "holders",
        .title = "By the class that holds them",
        .columns = {{"holder"}, {"class"}, {"empty"}, {"sparse"}, {"wasted_bytes", "wasted"}, {"address", "worst"}},
        .default_limit = 10};
    for (const heap::SlackTotals& row : census.by_holder) {
        table.rows.push_back({report::text(row.holder == heap::none ? "(GC root)" : graph.classes()[row.holder].name),
                              report::text(graph.classes()[row.type].name), report::count(row.empty.objects),
                              report::count(row.sparse.objects), report::bytes(row.wasted_bytes()),
                              object_address_cell(graph, row.worst.id)});
    }
    return table;
}

}  // namespace

report::Document heap_collections(HeapDump& dump, const CollectionsRequest& request) {
    if (request.least_fill > 1) throw UsageError("--fill: nothing is more than 100% full");
    const heap::Graph& graph = dump.graph();
    const heap::Values& values = dump.values();
    report::Table worst{.key = "objects",
                        .title = "The most wasteful",
                        .columns = {{"address"}, {"class"}, {"size"}, {"capacity"}, {"wasted_bytes", "wasted"}},
                        .default_limit = 10};
    const heap::SlackCensus census = heap::find_slack(values, request.least_fill, object_window(worst, request).limit);
    for (const heap::Slack& slack : census.worst) {
        worst.rows.push_back({object_address_cell(graph, slack.id), report::text(graph.class_of(slack.id).name),
                              report::count(slack.size), report::count(slack.capacity),
                              report::bytes(slack.wasted_bytes)});
    }
    heap::SlackTotals sum;
    for (const heap::SlackTotals& row : census.by_class) sum += row;

    report::Document document = heap_document("heap collections", graph.description());
    document.headline = {
        fmt::format("Of {} live collections and arrays, {} are empty and {} are under {} full; they waste {}.",
                    format_number(sum.count), format_number(sum.empty.objects), format_number(sum.sparse.objects),
                    format_percent(request.least_fill), format_bytes(sum.wasted_bytes()))};
    document.summary.insert(document.summary.end(), {{"count", "", report::count(sum.count)},
                                                     {"empty", "", report::count(sum.empty.objects)},
                                                     {"sparse", "", report::count(sum.sparse.objects)},
                                                     {"wasted_bytes", "", report::bytes(sum.wasted_bytes())}});
    document.tables = {slack_classes_table(graph, census), slack_holders_table(values, census)};
    add_object_table(document, std::move(worst), sum.empty.objects + sum.sparse.objects, request);
    return document;
}

}  // namespace perfgap::answers
