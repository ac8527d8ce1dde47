#include "answers/heap/retention_view.h"
#include "base/units.h"
#include "heap/queries/merged_tree.h"

namespace perfgap::answers {
namespace {

using TileKind = heap::MergedNode::Kind;

std::string field_of_dominator(const RetentionView& view, heap::ObjectId id) {
    const heap::ObjectId dominator = view.graph.dominators[id];
    if (dominator == heap::none || view.graph.class_of(dominator).kind == heap::ClassKind::array) return "";
    const heap::Reference reference = view.values.reference(dominator, id);
    if (reference.kind == heap::Reference::Kind::static_field) return "static " + reference.name;
    return reference.kind == heap::Reference::Kind::field ? reference.name : "";
}

// Empty unless all the examples agree.
std::string field_of_tile(const RetentionView& view, const heap::MergedNode& node) {
    if (node.examples.empty() || !view.graph.description().has_values) return "";
    const std::string field = field_of_dominator(view, node.examples.front());
    const auto agrees = [&](heap::ObjectId id) { return field_of_dominator(view, id) == field; };
    return !field.empty() && std::ranges::all_of(node.examples, agrees) ? field : "";
}

std::string name_of_tile(const RetentionView& view, const heap::MergedNode& node) {
    if (node.kind == TileKind::roots) return view.name_of(heap::TreeNode{});
    if (node.kind == TileKind::rest) return fmt::format("{} more", format_number(node.objects));
    if (node.kind == TileKind::group)
        return view.name_of(heap::ClassAmount{view.graph.types[node.examples.front()], {node.objects, 0}});
    return view.name_of(heap::TreeNode{.object = node.examples.front(), .chain_length = node.objects});
}

report::Treemap dominator_treemap(const RetentionView& view) {
    constexpr uint32_t depth = 24;
    report::Treemap map;
    for (const heap::MergedNode& node : heap::merged_dominator_tree(view.graph, depth, view.total / 2000)) {
        const bool has_address = node.kind == TileKind::object || node.kind == TileKind::chain;
        map.nodes.push_back({node.parent, name_of_tile(view, node), field_of_tile(view, node),
                             static_cast<double>(node.retained),
                             has_address ? view.graph.addresses[node.examples.front()] : 0});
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
                                    "A tile is an object, or many of one class, with all that it retains. It starts "
                                    "with the field that holds it. Click one to zoom in.",
                                    dominator_treemap(view)});
    }
    return document;
}

}  // namespace perfgap::answers
