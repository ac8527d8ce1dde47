#include "answers/heap/holder_cells.h"
#include "base/units.h"
#include "heap/queries/stored_paths.h"

namespace perfgap::answers {
namespace {

// The class that has the field.
report::Cell holder_class_cell(const heap::Holder& holder) {
    const bool names_class = !holder.field.empty() || holder.kind == heap::Holder::Kind::object;
    return names_class ? report::text(holder.owner) : report::Cell{};
}

report::Table holders_table(const heap::Graph& graph, const std::vector<heap::HolderTotal>& totals) {
    report::Table table{.key = "holders",
                        .title = "Nearest holders",
                        .note =
                            "Each object counts once, for its shortest path; `perfgap heap path --paths 5` on an "
                            "example shows others.",
                        .columns = {{"holder", "Holder"},
                                    {"kind", "", report::Audience::scripts},
                                    {"objects", "Objects"},
                                    {"bytes", "Size"},
                                    {"retained", "Retained"},
                                    {"example", "Example"},
                                    {"under", "", report::Audience::scripts},
                                    {"class", "", report::Audience::scripts}},
                        .default_limit = 10};
    for (const heap::HolderTotal& total : totals) {
        table.rows.push_back({holder_cell(total.holder), holder_kind_cell(total.holder),
                              report::count(total.amount.objects), report::bytes(total.amount.bytes),
                              report::bytes(total.retained), object_address_cell(graph, total.example),
                              holder_path_cell(total.under), holder_class_cell(total.holder)});
    }
    return table;
}

report::Table merged_paths_table(const heap::Graph& graph, const heap::MergedPaths& paths, uint64_t least_bytes) {
    using report::Audience;
    // The last entry is for the top.
    std::vector<std::vector<uint32_t>> children(paths.nodes.size() + 1);
    for (uint32_t i = 0; i < paths.nodes.size(); ++i) {
        const heap::MergedPaths::Node& node = paths.nodes[i];
        if (node.with_children.amount.bytes >= least_bytes)
            children[std::min<size_t>(node.parent, paths.nodes.size())].push_back(i);
    }
    report::Table table{.key = "paths",
                        .title = "Paths from the roots, merged",
                        .note = "A line includes those below it. Those with under 1% of the bytes are left out.",
                        .columns = {{"depth", "", Audience::scripts},
                                    {"holder", "Holder"},
                                    {"kind", "", Audience::scripts},
                                    {"objects", "Objects"},
                                    {"bytes", "Size"},
                                    {"retained", "Retained"},
                                    {"example", "", Audience::scripts},
                                    {"class", "", Audience::scripts}},
                        .default_limit = 40,
                        .sorting = report::Sorting::none};
    std::vector<std::pair<uint32_t, size_t>> pending;  // nodes with their depths, the next one last
    const auto add_pending = [&](std::vector<uint32_t>& nodes, size_t depth) {
        std::ranges::sort(nodes, {}, [&](uint32_t node) {
            const heap::Holding& all = paths.nodes[node].with_children;
            return std::pair(all.amount.bytes, heap::none - all.example);
        });
        for (const uint32_t node : nodes) pending.emplace_back(node, depth);
    };
    for (add_pending(children.back(), 0); !pending.empty();) {
        const auto [node, depth] = pending.back();
        pending.pop_back();
        report::Cell holder = holder_cell(paths.holder_of(node));
        for (size_t level = 0; level < depth; ++level) holder.shown.insert(0, "| ");
        const heap::Holding& all = paths.nodes[node].with_children;
        table.rows.push_back({report::count(depth + 1), std::move(holder), holder_kind_cell(paths.holder_of(node)),
                              report::count(all.amount.objects), report::bytes(all.amount.bytes),
                              report::bytes(all.retained), object_address_cell(graph, all.example),
                              holder_class_cell(paths.holder_of(node))});
        add_pending(children[node], depth + 1);
    }
    return table;
}

std::string main_holder_sentence(const heap::HolderTotal& main, const heap::ObjectTotal& all, const std::string& name) {
    const std::string how_many =
        main.amount.objects == all.objects
            ? (all.objects == 1 ? "the one" : "all " + format_number(all.objects))
            : fmt::format("{} of the {}", format_number(main.amount.objects), format_number(all.objects));
    return fmt::format("{} holds {} live {} of {}, with {}{}.", capitalized_title(main.holder), how_many,
                       all.objects == 1 ? "instance" : "instances", name,
                       main.amount.bytes == all.bytes
                           ? format_bytes(all.bytes)
                           : fmt::format("{} of their {}", format_bytes(main.amount.bytes), format_bytes(all.bytes)),
                       main.under.empty() ? "" : "; it is under " + short_path(main.under));
}

}  // namespace

report::Document heap_holders(HeapDump& dump, const HoldersRequest& request) {
    if (request.classes.name.empty()) throw UsageError("name a class, or a pattern such as '*'");
    const heap::Graph& graph = dump.graph();
    const heap::ClassSet classes = chosen_classes(request.classes, graph.description());
    const auto known = graph.memo->get(heap::key_of(classes), [&] {
        auto stored = heap::find_stored_paths(graph, classes);
        return stored ? std::move(*stored) : heap::merge_paths(dump.holders(), classes, true);
    });
    const heap::MergedPaths& paths = *known;
    const std::vector<heap::HolderTotal> totals = heap::total_by_holder(paths);
    heap::Holding all;
    for (const heap::HolderTotal& total : totals) all += total;
    const uint64_t unreachable = heap::total_of(heap::totals_of(graph, classes)).objects - all.amount.objects;

    report::Document document = heap_document("heap holders", graph.description());
    const std::string name = heap::name_of(graph.classes(), classes);
    document.headline = {totals.empty() ? fmt::format("Nothing holds an instance of {}.", name)
                                        : main_holder_sentence(totals.front(), all.amount, name)};
    if (unreachable > 0) {
        document.headline.push_back(
            fmt::format("{} {} unreachable.", number_of(unreachable, "instance"), unreachable == 1 ? "is" : "are"));
    }
    document.summary.insert(document.summary.end(), {{"objects", "", report::count(all.amount.objects)},
                                                     {"bytes", "", report::bytes(all.amount.bytes)},
                                                     {"retained", "", report::bytes(all.retained)},
                                                     {"unreachable", "", report::count(unreachable)}});
    document.tables = {holders_table(graph, totals), merged_paths_table(graph, paths, all.amount.bytes / 100)};
    return document;
}

}  // namespace perfgap::answers
