#include "answers/heap/cells.h"
#include "base/units.h"
#include "heap/queries/class_census.h"

namespace perfgap::answers {
namespace {

using heap::CensusBy;
using heap::CensusRow;

void sort_census(std::vector<CensusRow>& rows, const HistogramRequest& request) {
    if (request.order == HeapOrder::usual && request.by == CensusBy::generation) return;  // they come oldest first
    std::ranges::stable_sort(rows, std::greater{}, [&](const CensusRow& row) {
        const heap::ObjectTotal amount = request.live ? row.live : row.all;
        if (request.order == HeapOrder::retained) return std::pair(row.retained, row.all.bytes);
        return std::pair(request.order == HeapOrder::objects ? amount.objects : amount.bytes, row.all.bytes);
    });
}

report::Table census_table(const std::vector<CensusRow>& rows, HeapDump& dump, const HistogramRequest& request) {
    const heap::Description& description = dump.description();
    const std::string name(census_names[static_cast<size_t>(request.by)]);
    report::Table table{.key = census_tables[static_cast<size_t>(request.by)],
                        .title = "By " + name,
                        .columns = {{name}, {"objects"}, {"bytes"}}};
    if (request.needs_reachability())
        table.columns.insert(table.columns.end(),
                             {{"live_objects", "live"}, {"live_bytes", "live bytes"}, {"retained"}});
    const bool names_loader = request.by == CensusBy::type && description.kind().is_jvm;
    if (names_loader) table.columns.push_back({"loader", "", report::Audience::scripts});
    if (request.by != CensusBy::type) table.columns.push_back({"classes"});
    if (request.by == CensusBy::generation) table.default_limit = 100;
    const heap::Window window = row_window(table, request);
    for (const CensusRow& row : rows) {
        if (!wants_next_row(table, window)) continue;
        const uint64_t loader = description.classes[row.first].loader;
        report::Cell title =
            request.by == CensusBy::loader ? loader_cell(dump.values(), loader) : report::text(row.name);
        if (request.by == CensusBy::generation) title = {generation_cell(row.generation).value, row.name};
        std::vector cells{std::move(title), report::count(row.all.objects), report::bytes(row.all.bytes)};
        if (request.needs_reachability()) {
            cells.insert(cells.end(),
                         {report::count(row.live.objects), report::bytes(row.live.bytes), report::bytes(row.retained)});
        }
        if (names_loader) cells.push_back(loader == 0 ? report::Cell{} : address_cell(loader));
        if (request.by != CensusBy::type) cells.push_back(report::count(row.classes));
        table.rows.push_back(std::move(cells));
    }
    return table;
}

report::Table layouts_table(const std::vector<CensusRow>& rows, const heap::Description& description,
                            const HistogramRequest& request) {
    report::Table table{.key = "layouts",
                        .title = "Bytes in one instance",
                        .note = "Hidden bytes are fields that the VM adds and the dump leaves out.",
                        .columns = {{"class"},
                                    {"instance_bytes", "size"},
                                    {"header_bytes", "header"},
                                    {"field_bytes", "fields"},
                                    {"hidden_bytes", "hidden"},
                                    {"padding_bytes", "padding"},
                                    {"total_padding_bytes", "in all"},
                                    {"", "fields by type", report::Audience::people}}};
    for (const std::string_view type : heap::type_names)
        table.columns.push_back({fmt::format("{}_fields", type), "", report::Audience::scripts});
    const heap::Window window = row_window(table, request);
    for (const CensusRow& row : rows) {
        const heap::Class& type = description.classes[row.first];
        const auto layout = heap::layout_of(description, row.first);
        if (!layout || !wants_next_row(table, window)) continue;
        std::string fields;
        for (size_t i = 0; i < heap::type_names.size(); ++i) {
            if (layout->fields[i] > 0)
                fields += fmt::format("{}{}: {}", fields.empty() ? "" : ", ", heap::type_names[i], layout->fields[i]);
        }
        table.rows.push_back({report::text(type.name), report::count(type.instance_bytes),
                              report::count(description.layout.header_bytes), report::count(layout->field_bytes),
                              report::count(type.hidden_bytes), report::count(layout->padding_bytes),
                              report::bytes(layout->padding_bytes * type.objects), report::text(fields)});
        for (const uint32_t count : layout->fields) table.rows.back().push_back(report::count(count));
    }
    return table;
}

void add_census_totals(report::Document& document, const std::vector<CensusRow>& rows,
                       const HistogramRequest& request) {
    heap::ObjectTotal all, live;
    for (const CensusRow& row : rows) {
        all += row.all;
        live += row.live;
    }
    document.headline = {fmt::format(
        "{} in {}{}.", format_bytes(all.bytes), number_of(all.objects, "object"),
        request.needs_reachability() ? ", of which " + format_bytes(live.bytes) + " are live" : ", live or not")};
    document.summary.push_back({"objects", "", report::count(all.objects)});
    document.summary.push_back({"bytes", "", report::bytes(all.bytes)});
    if (!request.needs_reachability()) return;
    document.summary.push_back({"live_objects", "", report::count(live.objects)});
    document.summary.push_back({"live_bytes", "", report::bytes(live.bytes)});
}

}  // namespace

report::Document heap_histogram(HeapDump& dump, const HistogramRequest& request) {
    if (request.layout && request.by != CensusBy::type) throw UsageError("--layout goes only with --by class");
    // Only the graph knows what kind of object a loader is.
    const bool needs_graph = request.needs_reachability() || request.needs_origins() || request.by == CensusBy::loader;
    const heap::Description& description = needs_graph ? dump.graph().description() : dump.description();
    if (request.layout && !description.has_values)
        throw Error("cannot give layouts: a {} dump does not describe fields", description.format);
    if (request.by == CensusBy::loader && !description.kind().is_jvm)
        throw Error("a Ruby dump has no loaders; it can be grouped by class, package, site, file, gem or generation");

    const heap::ClassSet set = chosen_classes(request.classes, description);
    std::vector<CensusRow> rows =
        request.needs_origins()
            ? heap::take_origin_census(dump.graph(), {set, request.by, origin_filter(request.classes, description),
                                                      request.needs_reachability()})
            : heap::take_class_census(description, set, request.by,
                                      request.needs_reachability() ? &dump.graph() : nullptr);
    sort_census(rows, request);

    report::Document document = heap_document("heap histogram", description);
    add_census_totals(document, rows, request);
    document.tables.push_back(census_table(rows, dump, request));
    if (request.by == CensusBy::type && description.kind().is_jvm) {
        document.tables.push_back(layouts_table(rows, description, request));
        if (request.layout) std::swap(document.tables.front(), document.tables.back());
        document.tables.back().detail = true;
    }
    return document;
}

}  // namespace perfgap::answers
