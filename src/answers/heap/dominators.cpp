#include "answers/heap/retention_view.h"
#include "base/units.h"
#include "heap/queries/dominated.h"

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

std::string dominators_headline(const RetentionView& view, heap::ObjectId top, uint64_t chain_length) {
    if (top == heap::none) return fmt::format("The GC roots retain {}.", format_bytes(view.total));
    if (view.graph.states[top] == heap::State::unreachable)
        return fmt::format("{} is unreachable, so it retains nothing.", view.name_and_address(top));
    return fmt::format("{} at {} retains {}.", view.name_of(heap::TreeNode{top, chain_length}),
                       heap::format_address(view.graph.addresses[top]), view.size_and_share(view.graph.retained[top]));
}

// How its dominator, or a root, refers to each object.
std::vector<std::string> ways_in(const RetentionView& view, const heap::DominatedPage& page) {
    std::vector<heap::ObjectId> ids(page.listed.size());
    std::ranges::transform(page.listed, ids.begin(), &heap::DominatedObject::id);
    const heap::ObjectId top = page.top.id;
    std::vector<std::string> ways;
    ways.reserve(ids.size());
    if (top != heap::none && page.top.chain_length == 1 && view.graph.class_of(top).kind == heap::ClassKind::array) {
        for (const std::optional<uint64_t>& index : view.values.indexes_in(top, ids))
            ways.push_back(index ? fmt::format("[{}]", *index) : "");
        return ways;
    }
    for (const heap::ObjectId id : ids) {
        const bool is_root = top == heap::none && view.graph.referrers[id] == heap::none;
        ways.push_back(is_root ? view.describe_root(id) : direct_reference(view, id));
    }
    return ways;
}

report::Table dominated_rows(const RetentionView& view, const heap::DominatedPage& page, heap::Window window) {
    using report::Audience;
    report::Table table{.key = "objects",
                        .title = page.top.id == heap::none   ? "Objects that nothing but the roots dominates"
                                 : page.top.chain_length > 1 ? "Objects that its links immediately dominate"
                                                             : "Objects it immediately dominates",
                        .columns = {{"address", "Address"},
                                    {"class", "Object"},
                                    {"bytes", "Own size"},
                                    {"retained", "Retained"},
                                    {"retained_pct", "Of heap"},
                                    {"object", "", Audience::scripts},
                                    {"state", "", Audience::scripts},
                                    {"via", "Held by"},
                                    {"objects", "", Audience::scripts},
                                    {"dominated", "", Audience::scripts}}};
    std::vector<std::string> ways = ways_in(view, page);
    table.rows.reserve(page.listed.size());
    for (const auto& [id, chain_length, bytes] : page.listed) {
        const uint64_t retained = view.graph.retained[id];
        report::Cell object = view.class_cell(id);
        if (chain_length > 1) object.shown = view.name_of(heap::TreeNode{id, chain_length});
        table.rows.push_back({object_address_cell(view.graph, id), std::move(object), report::bytes(bytes),
                              report::bytes(retained), view.share(retained), report::text(view.name_of(id)),
                              reachability_cell(view.graph.states[id]),
                              report::text(std::move(ways[table.rows.size()])), report::count(chain_length),
                              report::flag(retained > bytes)});
    }
    count_other_rows(table, window, page.count);
    return table;
}

}  // namespace

report::Table dominated_table(const RetentionView& view, heap::ObjectId top, size_t rows) {
    return dominated_rows(view, heap::find_dominated(view.graph, top, {.limit = rows}, false), {});
}

report::Table retained_by_class_table(const RetentionView& view, const HeapRequest* request) {
    const std::vector<heap::ClassAmount> classes = heap::retained_by_class(view.graph);
    report::Table table{.key = "classes",
                        .title = "Classes by what their instances retain",
                        .note = "One class's instances may retain another's, so the rows overlap.",
                        .columns = {{"class", "Class"},
                                    {"objects", "Objects"},
                                    {"bytes", "Own size"},
                                    {"retained", "Retained"},
                                    {"retained_pct", "Of heap"}}};
    const heap::Window window = request == nullptr ? heap::Window{} : row_window(table, *request);
    for (const auto& [type, retained] : classes) {
        if (!wants_next_row(table, window)) continue;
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
    const heap::Window window = row_window({.key = "objects"}, request);
    const heap::DominatedPage page =
        request.by_class ? heap::DominatedPage{} : heap::find_dominated(view.graph, top, window, request.fold_chains);
    document.headline = {dominators_headline(view, top, page.top.chain_length)};
    document.summary.push_back(
        {"retained", "", report::bytes(top == heap::none ? view.total : view.graph.retained[top])});
    if (top != heap::none && view.graph.dominators[top] != heap::none) {
        document.headline.push_back(
            fmt::format("Its own dominator is {}.", view.name_and_address(view.graph.dominators[top])));
        document.summary.push_back({"dominator", "", object_address_cell(view.graph, view.graph.dominators[top])});
    }
    if (request.depth > 1) document.tables.push_back(tree_table(view, top, request));
    if (request.by_class) {
        document.tables.push_back(retained_by_class_table(view, &request));
    } else {
        document.tables.push_back(dominated_rows(view, page, window));
        document.tables.back().detail = request.depth > 1;
        document.tables.back().note = "Look into one with its address, or see the tree with --depth 6.";
    }
    skip_in_chosen_table(document, request);
    return document;
}

}  // namespace perfgap::answers
