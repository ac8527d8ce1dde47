#include "answers/heap/cells.h"
#include "base/units.h"
#include "heap/queries/class_census.h"
#include "heap/queries/dominator_tree.h"

namespace perfgap::answers {
namespace {

struct HeapDiffSide {
    heap::Description description;
    heap::AmountsByName amounts;
};

HeapDiffSide read_heap_diff_side(std::shared_ptr<HeapDump>&& kept, const HeapDiffRequest& request) {
    const std::shared_ptr<HeapDump> dump = std::move(kept);
    const heap::Graph* graph = !request.all || heap::is_origin(request.by) ? &dump->graph() : nullptr;
    HeapDiffSide side{dump->description()};
    const auto amount_of = [&](heap::ClassId id) {
        const heap::Class& type = side.description.classes[id];
        return graph != nullptr ? heap::not_unreachable(graph->facts.totals[id])
                                : heap::ObjectTotal{type.objects, type.bytes};
    };
    side.amounts = heap::is_origin(request.by) ? heap::amounts_by_origin(*graph, request.by, request.all)
                                               : heap::amounts_by_name(side.description.classes, amount_of);
    if (!request.all && !side.description.has_all_roots)
        side.description.warnings.emplace_back("objects that may be dead are counted as live");
    for (std::string& warning : side.description.warnings) warning.insert(0, dump->name() + ": ");
    return side;
}

heap::Description joint_description(const heap::Description& a, const heap::Description& b) {
    heap::Description both{.partial = a.partial || b.partial, .warnings = a.warnings};
    both.warnings.insert(both.warnings.end(), b.warnings.begin(), b.warnings.end());
    const auto key = [](const heap::ObjectLayout& layout) {
        return std::tie(layout.header_bytes, layout.reference_bytes, layout.alignment);
    };
    if (key(a.layout) != key(b.layout))
        both.warnings.emplace_back("the two VMs lay objects out differently, so the same objects differ in bytes");
    return both;
}

const std::vector<report::Column> change_columns{{"objects_a", "objects in A"}, {"objects_b", "in B"},
                                                 {"objects_delta", "change"},   {"bytes_a", "bytes in A"},
                                                 {"bytes_b", "in B"},           {"bytes_delta", "change"}};

std::vector<report::Cell> change_cells(const heap::ClassChange& change) {
    return {report::count(change.a.objects),
            report::count(change.b.objects),
            signed_cell(report::count(change.objects_delta())),
            report::bytes(change.a.bytes),
            report::bytes(change.b.bytes),
            signed_cell(report::bytes(change.bytes_delta()))};
}

std::vector<std::string> change_sentences(const heap::ClassChange& total, const std::vector<heap::ClassChange>& changes,
                                          bool all) {
    const auto bytes_text = [](const heap::ClassChange& change) {
        return signed_cell(report::bytes(change.bytes_delta())).shown;
    };
    std::vector sentences{fmt::format("{} went from {} to {} ({}).", all ? "All objects" : "Live objects",
                                      format_bytes(total.a.bytes), format_bytes(total.b.bytes), bytes_text(total))};
    if (changes.empty()) return sentences;
    if (changes.front().bytes_delta() > 0)
        sentences.push_back(fmt::format("{} grew most ({}).", changes.front().name, bytes_text(changes.front())));
    if (changes.back().bytes_delta() < 0)
        sentences.push_back(fmt::format("{} shrank most ({}).", changes.back().name, bytes_text(changes.back())));
    return sentences;
}

}  // namespace

report::Document heap_diff(std::shared_ptr<HeapDump> before, std::shared_ptr<HeapDump> after,
                           const HeapDiffRequest& request) {
    const auto by = static_cast<size_t>(request.by);
    if (request.by != heap::CensusBy::type && !heap::is_origin(request.by))
        throw UsageError("dumps cannot be compared by {}", census_names[by]);
    const HeapDiffSide a = read_heap_diff_side(std::move(before), request),
                       b = read_heap_diff_side(std::move(after), request);
    if (a.description.kind().is_jvm != b.description.kind().is_jvm)
        throw Error("one dump is Ruby's and the other a JVM's, so they have no class in common");
    const std::vector<heap::ClassChange> changes = heap::compare_amounts(a.amounts, b.amounts);
    report::Table table{.key = census_tables[by],
                        .title = fmt::format("What changed, by {}", census_names[by]),
                        .columns = change_columns};
    table.columns.insert(table.columns.begin(), report::Column{std::string(census_names[by])});
    heap::ClassChange total;
    for (const heap::ClassChange& change : changes) {
        total.a += change.a;
        total.b += change.b;
        if (change.objects_delta() == 0 && change.bytes_delta() == 0) continue;
        std::vector<report::Cell>& cells = table.rows.emplace_back(change_cells(change));
        cells.insert(cells.begin(), report::text(change.name));
    }
    report::Document document = heap_document("heap diff", joint_description(a.description, b.description));
    document.headline = change_sentences(total, changes, request.all);
    const std::vector<report::Cell> totals = change_cells(total);
    for (size_t i = 0; i < totals.size(); ++i) document.summary.push_back({change_columns[i].key, "", totals[i]});
    document.tables.push_back(std::move(table));
    return document;
}

}  // namespace perfgap::answers
