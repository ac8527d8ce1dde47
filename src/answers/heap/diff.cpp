#include "answers/heap/holder_cells.h"
#include "base/units.h"
#include "heap/queries/holder_changes.h"

namespace perfgap::answers {
namespace {

struct HeapDiffSide {
    heap::Description description;
    heap::AmountsByName amounts;
    std::optional<heap::HeldHeap> held;
};

HeapDiffSide read_heap_diff_side(std::shared_ptr<HeapDump>&& kept, const HeapDiffRequest& request) {
    const std::shared_ptr<HeapDump> dump = std::move(kept);
    const bool by_origin = heap::is_origin(request.by), by_loader = request.by == heap::CensusBy::loader;
    const heap::Graph* graph = !request.all || by_origin ? &dump->graph() : nullptr;
    HeapDiffSide side{dump->description()};
    if (by_loader && !side.description.kind().is_jvm) throw Error("a Ruby dump has no loaders");
    if (!request.all && !by_origin) side.held = heap::survey_held_heap(dump->values(), by_loader);
    const auto amount_of = [&](heap::ClassId id) {
        const heap::Class& type = side.description.classes[id];
        return graph != nullptr ? heap::not_unreachable(graph->facts.totals[id])
                                : heap::ObjectTotal{type.objects, type.bytes};
    };
    side.amounts = by_origin   ? heap::amounts_by_origin(*graph, request.by, request.all)
                   : by_loader ? side.held->amounts_by_loader()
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

std::string byte_change(const heap::ClassChange& change) {
    return signed_cell(report::bytes(change.bytes_delta())).shown;
}

std::vector<std::string> change_sentences(const heap::ClassChange& total, const std::vector<heap::ClassChange>& changes,
                                          const HeapDiffRequest& request) {
    std::vector sentences{fmt::format("{} went from {} to {} ({}).", request.all ? "All objects" : "Live objects",
                                      format_bytes(total.a.bytes), format_bytes(total.b.bytes), byte_change(total))};
    if (changes.empty()) return sentences;
    const std::string by = request.all || heap::is_origin(request.by)
                               ? ""
                               : fmt::format("By {}, ", census_names[static_cast<size_t>(request.by)]);
    if (changes.front().bytes_delta() > 0)
        sentences.push_back(
            fmt::format("{}{} grew most ({}).", by, changes.front().name, byte_change(changes.front())));
    if (changes.back().bytes_delta() < -std::max<int64_t>(changes.front().bytes_delta(), 0) / 20)
        sentences.push_back(
            fmt::format("{}{} shrank most ({}).", by, changes.back().name, byte_change(changes.back())));
    return sentences;
}

// The largest changes in the direction of the whole.
std::vector<std::string> holder_change_sentences(std::vector<heap::HolderChange> changes, bool has_shrunk) {
    constexpr size_t most_sentences = 3;
    const int64_t sign = has_shrunk ? -1 : 1;
    if (has_shrunk) std::ranges::reverse(changes);
    std::vector<std::string> sentences;
    for (const heap::HolderChange& change : changes) {
        const int64_t bytes = change.bytes_delta() * sign;
        if (sentences.size() == most_sentences || bytes <= 0 || bytes < changes.front().bytes_delta() * sign / 5) break;
        sentences.push_back(fmt::format(
            "{}{} {} by {}, to {}{}{}.", capitalized_title(change.holder),
            change.loader.empty() ? "" : " in " + change.loader, has_shrunk ? "shrank" : "grew", format_bytes(bytes),
            format_bytes(change.b.bytes), change.mostly_in ? ", mostly in " + change.mostly_in->title() : "",
            change.under.empty() ? "" : "; it is under " + short_path(change.under)));
    }
    return sentences;
}

report::Table holder_changes_table(const std::vector<heap::HolderChange>& changes, bool by_loader) {
    using report::Audience;
    report::Table table{.key = "holders",
                        .title = "What changed, by holder",
                        .note =
                            "An object counts for the nearest field that leads to it, unless that only has more "
                            "owners; then for what holds those.",
                        .columns = {{"holder"}, {"kind", "", Audience::scripts}},
                        .default_limit = 10};
    if (by_loader) table.columns.push_back({"loader"});
    table.columns.insert(table.columns.end(), change_columns.begin(), change_columns.end());
    table.columns.insert(table.columns.end(), {{"mostly_in", "", Audience::scripts}, {"under", "", Audience::scripts}});
    for (const heap::HolderChange& change : changes) {
        std::vector<report::Cell>& row =
            table.rows.emplace_back(std::vector{holder_cell(change.holder), holder_kind_cell(change.holder)});
        if (by_loader) row.push_back(report::text(change.loader));
        std::ranges::move(change_cells(change), std::back_inserter(row));
        row.push_back(change.mostly_in ? holder_cell(*change.mostly_in) : report::Cell{});
        row.push_back(holder_path_cell(change.under));
    }
    return table;
}

void add_holder_changes(report::Document& document, const heap::HeldHeap& a, const heap::HeldHeap& b,
                        const HeapDiffRequest& request, bool has_shrunk) {
    const std::vector<heap::HolderChange> changes = heap::compare_holders(a, b);
    std::vector<std::string> sentences = holder_change_sentences(changes, has_shrunk);
    if (a.stopped_loaders != b.stopped_loaders) {
        sentences.push_back(fmt::format(
            "The number of stopped class loaders went from {} to {}; `perfgap heap leaks` says what pins them.",
            a.stopped_loaders, b.stopped_loaders));
    }
    document.headline.insert(document.headline.begin(), sentences.begin(), sentences.end());
    // CSV gives the first table, which scripts know as the one that --by chooses.
    const bool comes_first = request.by == heap::CensusBy::type && request.presentation.format != report::Format::csv;
    document.tables.insert(comes_first ? document.tables.begin() : document.tables.end(),
                           holder_changes_table(changes, request.by == heap::CensusBy::loader));
}

report::Table changes_table(const std::vector<heap::ClassChange>& changes, const HeapDiffSide& a, const HeapDiffSide& b,
                            heap::CensusBy by) {
    const std::string name(census_names[static_cast<size_t>(by)]);
    report::Table table{
        .key = census_tables[static_cast<size_t>(by)], .title = "What changed, by " + name, .columns = {{name}}};
    if (by == heap::CensusBy::loader) {
        table.columns.insert(table.columns.end(), {{"loaders_a", "loaders in A"}, {"loaders_b", "in B"}});
        table.note = "A loader has what the fields of its classes hold.";
    }
    table.columns.insert(table.columns.end(), change_columns.begin(), change_columns.end());
    for (const heap::ClassChange& change : changes) {
        std::vector row{report::text(change.name)};
        if (by == heap::CensusBy::loader) {
            for (const HeapDiffSide* side : {&a, &b}) {
                const auto found = side->held->loaders.find(change.name);
                row.push_back(report::count(found == side->held->loaders.end() ? 0 : found->second));
            }
            if (row[1].value == row[2].value && row[1].value == report::count(0).value) row[1] = row[2] = {};
        } else if (change.objects_delta() == 0 && change.bytes_delta() == 0) {
            continue;
        }
        std::ranges::move(change_cells(change), std::back_inserter(row));
        table.rows.push_back(std::move(row));
    }
    return table;
}

}  // namespace

report::Document heap_diff(std::shared_ptr<HeapDump> before, std::shared_ptr<HeapDump> after,
                           const HeapDiffRequest& request) {
    if (request.by == heap::CensusBy::package) throw UsageError("dumps cannot be compared by package");
    if (request.by == heap::CensusBy::loader && request.all)
        throw UsageError("--by loader follows the paths to live objects, so it does not go with --all");
    const HeapDiffSide a = read_heap_diff_side(std::move(before), request),
                       b = read_heap_diff_side(std::move(after), request);
    if (a.description.kind().is_jvm != b.description.kind().is_jvm)
        throw Error("one dump is Ruby's and the other a JVM's, so they have no class in common");
    const std::vector<heap::ClassChange> changes = heap::compare_amounts(a.amounts, b.amounts);
    heap::ClassChange total;
    for (const heap::ClassChange& change : changes) {
        total.a += change.a;
        total.b += change.b;
    }
    report::Document document = heap_document("heap diff", joint_description(a.description, b.description));
    document.headline = change_sentences(total, changes, request);
    const std::vector<report::Cell> totals = change_cells(total);
    for (size_t i = 0; i < totals.size(); ++i) document.summary.push_back({change_columns[i].key, "", totals[i]});
    document.tables.push_back(changes_table(changes, a, b, request.by));
    if (a.held) add_holder_changes(document, *a.held, *b.held, request, total.bytes_delta() < 0);
    return document;
}

}  // namespace perfgap::answers
