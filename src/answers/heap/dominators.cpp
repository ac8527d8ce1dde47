#include "answers/heap/retention_view.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

heap::ObjectTotal sum_of_groups(const std::vector<heap::ClassAmount>& groups) {
    heap::ObjectTotal sum;
    for (const heap::ClassAmount& group : groups) sum += group.amount;
    return sum;
}

std::string direct_reference(const RetentionView& view, heap::ObjectId id) {
    const bool has_name = view.graph.description().has_values && heap::is_held_by_its_dominator(view.graph, id);
    return has_name ? view.values.reference_name(view.graph.dominators[id], id) : "";
}

// A line of the tree: a node, or the children of one that have no line of their own.
struct TreeLine {
    uint32_t node = 0;
    bool is_rest = false;
};

std::vector<report::Cell> tree_row(const RetentionView& view, const heap::TreeNode& node, bool is_rest,
                                   uint32_t top_depth) {
    const uint32_t depth = node.depth + (is_rest ? 1 : 0);
    std::string indent;
    for (uint32_t level = top_depth; level < depth; ++level) indent += "| ";
    if (!is_rest) {
        report::Cell object = view.class_cell(node.object);
        object.shown = indent + view.name_of(node);
        return {report::count(depth),
                std::move(object),
                report::text(view.name_of(node.object)),
                object_address_cell(view.graph, node.object),
                report::count(node.chain_length),
                report::bytes(node.retained),
                view.share(node.retained),
                report::text(direct_reference(view, node.object))};
    }
    const heap::ObjectTotal rest = sum_of_groups(node.others);
    const std::string others =
        node.others.size() > 1 ? fmt::format("{} more, led by ", format_number(rest.objects)) : "";
    const std::string name = others + view.name_of(node.others.front());
    return {report::count(depth),        {{}, indent + name, report::Tone::muted},
            report::text(name),          {},
            report::count(rest.objects), report::bytes(rest.bytes),
            view.share(rest.bytes)};
}

report::Table tree_table(const RetentionView& view, heap::ObjectId top, const DominatorsRequest& request) {
    using report::Audience;
    const uint64_t whole = top == heap::none ? view.total : view.graph.retained[top];
    const auto least = static_cast<uint64_t>(static_cast<double>(whole) * request.least_share);
    const std::vector<heap::TreeNode> tree = heap::dominator_tree(
        view.graph, top,
        {.depth = static_cast<uint32_t>(request.depth), .width = 20, .least_retained = least, .fold_chains = true});
    report::Table table{.key = "tree",
                        .title = "Dominator tree",
                        .columns = {{"depth", "", Audience::scripts},
                                    {"class", "Object"},
                                    {"object", "", Audience::scripts},
                                    {"address", "Address"},
                                    {"objects", "", Audience::scripts},
                                    {"retained", "Retained"},
                                    {"retained_pct", "Of heap"},
                                    {"via", "Held by"}},
                        .default_limit = 200,
                        .sorting = report::Sorting::none};
    for (std::vector<TreeLine> pending{{0, false}}; !pending.empty();) {
        const TreeLine line = pending.back();
        pending.pop_back();
        const heap::TreeNode& node = tree[line.node];
        if (line.is_rest || node.object != heap::none)
            table.rows.push_back(tree_row(view, node, line.is_rest, top == heap::none ? 1 : 0));
        if (line.is_rest) continue;
        if (!node.others.empty()) pending.push_back({line.node, true});
        for (size_t i = node.children.size(); i > 0; --i) pending.push_back({node.children[i - 1], false});
    }
    return table;
}

std::string dominators_headline(const RetentionView& view, heap::ObjectId top) {
    if (top == heap::none) return fmt::format("The GC roots retain {}.", format_bytes(view.total));
    if (view.graph.states[top] == heap::State::unreachable)
        return fmt::format("{} is unreachable, so it retains nothing.", view.name_and_address(top));
    return fmt::format("{} retains {}.", view.name_and_address(top), view.size_and_share(view.graph.retained[top]));
}

}  // namespace

report::Table dominated_table(const RetentionView& view, heap::ObjectId top, size_t rows) {
    const std::vector<heap::TreeNode> tree = heap::dominator_tree(view.graph, top, {.width = rows});
    report::Table table{.key = "objects",
                        .title = top == heap::none ? "Objects that nothing but the roots dominates"
                                                   : "Objects it immediately dominates",
                        .columns = {{"address", "Address"},
                                    {"class", "Object"},
                                    {"bytes", "Own size"},
                                    {"retained", "Retained"},
                                    {"retained_pct", "Of heap"},
                                    {"object", "", report::Audience::scripts},
                                    {"state", "", report::Audience::scripts}},
                        .rows_not_built = sum_of_groups(tree.front().others).objects};
    table.rows.reserve(tree.size());
    for (const heap::TreeNode& node : std::span(tree).subspan(1)) {
        table.rows.push_back({object_address_cell(view.graph, node.object), view.class_cell(node.object),
                              report::bytes(view.graph.bytes[node.object]), report::bytes(node.retained),
                              view.share(node.retained), report::text(view.name_of(node.object)),
                              reachability_cell(view.graph.states[node.object])});
    }
    return table;
}

report::Table retained_by_class_table(const RetentionView& view) {
    const std::vector<heap::ClassAmount> classes = heap::retained_by_class(view.graph);
    report::Table table{.key = "classes",
                        .title = "Classes by what their instances retain",
                        .note = "One class's instances may retain another's, so the rows overlap.",
                        .columns = {{"class", "Class"},
                                    {"objects", "Objects"},
                                    {"bytes", "Own size"},
                                    {"retained", "Retained"},
                                    {"retained_pct", "Of heap"}}};
    table.rows.reserve(classes.size());
    for (const auto& [type, retained] : classes) {
        const heap::ObjectTotal own = heap::not_unreachable(view.graph.facts.totals[type]);
        table.rows.push_back({report::text(view.graph.classes()[type].name), report::count(own.objects),
                              report::bytes(own.bytes), report::bytes(retained.bytes), view.share(retained.bytes)});
    }
    return table;
}

report::Document heap_dominators(HeapDump& dump, const DominatorsRequest& request) {
    constexpr int deepest = 100;
    if (request.depth < 1 || request.depth > deepest) throw UsageError("--depth goes from 1 to {}", deepest);
    if (request.by_class && (request.depth > 1 || !request.address.empty()))
        throw UsageError("--by class is for the whole heap, and takes neither --depth nor an address");
    const RetentionView view(dump, request);
    const heap::ObjectId top = request.address.empty() ? heap::none : view.values.object_at(request.address);
    report::Document document = view.new_document("dominators");
    document.headline = {dominators_headline(view, top)};
    document.summary.push_back(
        {"retained", "", report::bytes(top == heap::none ? view.total : view.graph.retained[top])});
    if (top != heap::none && view.graph.dominators[top] != heap::none) {
        document.headline.push_back(
            fmt::format("Its own dominator is {}.", view.name_and_address(view.graph.dominators[top])));
        document.summary.push_back({"dominator", "", object_address_cell(view.graph, view.graph.dominators[top])});
    }
    if (request.depth > 1) document.tables.push_back(tree_table(view, top, request));
    if (request.by_class) {
        document.tables.push_back(retained_by_class_table(view));
    } else {
        document.tables.push_back(dominated_table(view, top, request.presentation.rows_needed({})));
        document.tables.back().detail = request.depth > 1;
        document.tables.back().note = "Look into one with its address, or see the tree with --depth 6.";
    }
    return document;
}

}  // namespace perfgap::answers
