#include "answers/heap/retention_view.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

// Objects too small for a tile of their own share one with the others of their class.
report::Treemap dominator_treemap(const RetentionView& view) {
    const uint64_t least = view.total / 2000;
    const std::vector<heap::TreeNode> tree = heap::dominator_tree(
        view.graph, heap::none, {.depth = 16, .width = 24, .least_retained = least, .fold_chains = true});
    report::Treemap map;
    map.nodes.reserve(tree.size());
    for (const heap::TreeNode& node : tree) {
        const bool is_top = node.object == heap::none;
        map.nodes.push_back({is_top ? 0 : node.parent, view.name_of(node),
                             is_top ? "" : heap::format_address(view.graph.addresses[node.object]),
                             static_cast<double>(node.retained)});
    }
    for (uint32_t parent = 0; parent < tree.size(); ++parent) {
        constexpr size_t most_groups = 12;
        const std::vector<heap::ClassAmount>& groups = tree[parent].others;
        heap::ObjectTotal rest;
        for (size_t i = 0; i < groups.size(); ++i) {
            if (i == 0 || (i < most_groups && groups[i].amount.bytes >= least / 4)) {
                map.nodes.push_back({parent, view.name_of(groups[i]), "", static_cast<double>(groups[i].amount.bytes)});
            } else {
                rest += groups[i].amount;
            }
        }
        if (rest.objects > 0)
            map.nodes.push_back(
                {parent, fmt::format("{} more", format_number(rest.objects)), "", static_cast<double>(rest.bytes)});
    }
    return map;
}

void add_report_facts(report::Document& document, const RetentionView& view) {
    const heap::ClassTotals totals = heap::totals_of(view.graph, heap::all_classes(view.graph.classes()));
    const auto& by_state = totals.by_state;
    const heap::ObjectTotal all = heap::total_of(totals);
    const heap::Description& description = view.graph.description();
    document.summary.insert(document.summary.end(), {{"format", "Format", report::text(description.format)},
                                                     {"objects", "Objects", report::count(all.objects)},
                                                     {"bytes", "Size", report::bytes(all.bytes)}});
    for (size_t state = 0; state < by_state.size(); ++state) {
        const std::string_view name = heap::state_names[state];
        const std::string title = by_state[state].objects == 0 ? "" : fmt::format("Of that, {}", name);
        document.summary.push_back({fmt::format("{}_bytes", name), title, report::bytes(by_state[state].bytes)});
    }
}

}  // namespace

report::Document heap_report(HeapDump& dump, const RetentionRequest& request) {
    const RetentionView view(dump, request, request.values);
    report::Document document = view.new_document("report");
    add_leak_suspects(document, view, {});
    add_report_facts(document, view);
    constexpr size_t usual_objects = 100;
    const size_t objects = request.presentation.render.limit ? request.presentation.rows_needed({}) : usual_objects;
    document.tables.push_back(dominated_table(view, heap::none, objects));
    document.tables.push_back(retained_by_class_table(view));
    if (view.graph.description().kind().is_jvm) {
        const std::vector<heap::ThreadStack> stacks = heap::thread_stacks(view.graph);
        document.tables.push_back(thread_table(view, stacks));
        document.tables.emplace_back(frame_table(view, stacks)).detail = true;
    }
    if (request.presentation.with_page) {
        document.figures.push_back({"What retains the memory",
                                    "Each tile is an object with all that it retains. Click one to zoom in.",
                                    dominator_treemap(view)});
    }
    return document;
}

}  // namespace perfgap::answers
