#include "base/units.h"
#include "cli/heap/content_commands.h"
#include "heap/queries/class_census.h"

namespace perfgap::cli {
namespace {

using heap::CensusBy;
using heap::CensusRow;

enum class CensusOrder : uint8_t { bytes, objects, retained, usual };
constexpr auto census_orders = std::to_array<std::string_view>({"bytes", "objects", "retained"});

struct HistogramOptions {
    std::string dump;
    ClassChoice classes;
    CensusBy by = CensusBy::type;
    CensusOrder order = CensusOrder::usual;
    bool live = false, layout = false;
    OutputOptions output;

    bool needs_reachability() const { return live || order == CensusOrder::retained; }
    bool needs_origins() const { return heap::is_origin(by) || !classes.site.empty() || !classes.generations.empty(); }
};

void sort_census(std::vector<CensusRow>& rows, const HistogramOptions& options) {
    if (options.order == CensusOrder::usual && options.by == CensusBy::generation) return;  // they come oldest first
    std::ranges::stable_sort(rows, std::greater{}, [&](const CensusRow& row) {
        const heap::Amount amount = options.live ? row.live : row.all;
        if (options.order == CensusOrder::retained) return std::pair(row.retained, row.all.bytes);
        return std::pair(options.order == CensusOrder::objects ? amount.objects : amount.bytes, row.all.bytes);
    });
}

report::Table census_table(const std::vector<CensusRow>& rows, const heap::Description& description,
                           const std::optional<heap::Graph>& graph, const HistogramOptions& options) {
    const std::string name(census_names[static_cast<size_t>(options.by)]);
    report::Table table{.key = census_tables[static_cast<size_t>(options.by)],
                        .title = "By " + name,
                        .columns = {{name}, {"objects"}, {"bytes"}}};
    if (options.needs_reachability())
        table.columns.insert(table.columns.end(),
                             {{"live_objects", "live"}, {"live_bytes", "live bytes"}, {"retained"}});
    const bool names_loader = options.by == CensusBy::type && !description.is_ruby();
    if (names_loader) table.columns.push_back({"loader", "", report::Audience::scripts});
    if (options.by != CensusBy::type) table.columns.push_back({"classes"});
    if (options.by == CensusBy::generation) table.default_limit = 100;
    std::optional<heap::Values> values;
    if (options.by == CensusBy::loader) values.emplace(*graph);
    for (const CensusRow& row : rows) {
        const uint64_t loader = description.classes[row.first].loader;
        report::Cell title = report::text(values ? loader_title(*values, loader) : row.name);
        if (options.by == CensusBy::generation) title = {generation_cell(row.generation).value, row.name};
        std::vector cells{std::move(title), report::count(row.all.objects), report::bytes(row.all.bytes)};
        if (options.needs_reachability()) {
            cells.insert(cells.end(),
                         {report::count(row.live.objects), report::bytes(row.live.bytes), report::bytes(row.retained)});
        }
        if (names_loader) cells.push_back(loader == 0 ? report::Cell{} : report::text(heap::format_address(loader)));
        if (options.by != CensusBy::type) cells.push_back(report::count(row.classes));
        table.rows.push_back(std::move(cells));
    }
    return table;
}

report::Table layouts_table(const std::vector<CensusRow>& rows, const heap::Description& description) {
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
    for (const CensusRow& row : rows) {
        const heap::Class& type = description.classes[row.first];
        const auto layout = heap::layout_of(description, row.first);
        if (!layout) continue;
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
                       const HistogramOptions& options) {
    heap::Amount all, live;
    for (const CensusRow& row : rows) {
        all += row.all;
        live += row.live;
    }
    document.headline = {fmt::format(
        "{} in {}{}.", format_bytes(all.bytes), number_of(all.objects, "object"),
        options.needs_reachability() ? ", of which " + format_bytes(live.bytes) + " are live" : ", live or not")};
    document.summary.push_back({"objects", "", report::count(all.objects)});
    document.summary.push_back({"bytes", "", report::bytes(all.bytes)});
    if (!options.needs_reachability()) return;
    document.summary.push_back({"live_objects", "", report::count(live.objects)});
    document.summary.push_back({"live_bytes", "", report::bytes(live.bytes)});
}

int run_histogram(const HistogramOptions& options) {
    if (options.layout && options.by != CensusBy::type) throw UsageError("--layout goes only with --by class");
    // Only the graph knows what kind of object a loader is.
    std::optional<heap::Graph> graph;
    if (options.needs_reachability() || options.needs_origins() || options.by == CensusBy::loader)
        graph.emplace(open_heap(options.dump));
    const heap::Description described =
        graph ? heap::Description{} : heap::describe(options.dump, heap_progress(), heap_notice);
    const heap::Description& description = graph ? graph->description() : described;
    const std::vector<heap::Class>& classes = description.classes;
    if (options.layout && !description.has_values)
        throw Error("cannot give layouts: a {} dump does not describe fields", description.format);
    if (options.by == CensusBy::loader && description.is_ruby())
        throw Error("a Ruby dump has no loaders; it can be grouped by class, package, site, file, gem or generation");

    const heap::ClassSet set = options.classes.name.empty()
                                   ? heap::classes_where(classes.size(), [](heap::ClassId) { return true; })
                                   : heap::select_classes(classes, options.classes.name, options.classes.subclasses);
    std::vector<CensusRow> rows =
        options.needs_origins()
            ? heap::take_origin_census(
                  *graph, {set, options.by, origin_filter(options.classes, description), options.needs_reachability()})
            : heap::take_class_census(description, set, options.by, options.needs_reachability() ? &*graph : nullptr);
    sort_census(rows, options);

    report::Document document = heap_document("heap histogram", description);
    add_census_totals(document, rows, options);
    document.tables.push_back(census_table(rows, description, graph, options));
    if (options.by == CensusBy::type && !description.is_ruby()) {
        document.tables.push_back(layouts_table(rows, description));
        if (options.layout) std::swap(document.tables.front(), document.tables.back());
        document.tables.back().detail = true;
    }
    emit(document, options.output);
    return 0;
}

}  // namespace

void add_heap_histogram(Command& heap) {
    const auto options = std::make_shared<HistogramOptions>();
    Command command =
        heap.subcommand("histogram", "Count objects and bytes by class, package, loader or allocation site");
    command.argument("DUMP", options->dump, "A heap dump")
        .argument("CLASS", options->classes.name, class_help, false)
        .flag("--live", "Add live objects and retained bytes, and order by live ones", options->live)
        .flag("--layout", "Show each class's header, fields and padding", options->layout)
        .option("--by", "class|package|loader|site|file|gem|generation",
                "What a row stands for (default class); the last four are for Ruby", parsed(options->by, parse_census))
        .option("--sort", "ORDER", "bytes (default), objects or retained", parsed(options->order, [](const auto& word) {
                    return static_cast<CensusOrder>(choice_among(census_orders, word));
                }));
    add_subclasses_flag(command, options->classes);
    add_origin_options(command, options->classes);
    add_output_options(command, options->output);
    command.action([options] { return run_histogram(*options); });
}

}  // namespace perfgap::cli
