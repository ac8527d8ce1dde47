#include <fmt/format.h>

#include "base/units.h"
#include "cli/heap/content_commands.h"
#include "heap/queries/duplicates.h"

namespace perfgap::cli {
namespace {

struct DuplicatesOptions {
    std::vector<std::string> dumps;
    ClassChoice classes;
    std::vector<std::string> by;
    bool all = false, deep = false;
    OutputOptions output;
};

// The last word is a class unless it is a file, or is named like a dump.
void take_class_from_dumps(DuplicatesOptions& options) {
    if (options.dumps.empty()) throw UsageError("name a dump; see --help");
    const Path last = options.dumps.back();
    std::error_code not_a_file;
    constexpr auto extensions = std::to_array<std::string_view>({".hprof", ".phd", ".json", ".txt", ".gz", ".zst"});
    const bool is_dump = std::filesystem::is_regular_file(last, not_a_file) ||
                         std::ranges::count(extensions, last.extension().string()) != 0;
    if (options.dumps.size() > 1 && !is_dump) {
        options.classes.name = last;
        options.dumps.pop_back();
    } else if (!options.by.empty() || options.classes.subclasses || options.deep) {
        throw UsageError("--by, --deep and --subclasses need a class after the dump");
    }
    if (options.deep && !options.by.empty())
        throw UsageError("--deep compares whole objects, and --by some fields; give one");
}

report::Cell group_value_cell(const heap::Values& values, heap::ObjectId id, const std::vector<heap::FieldPath>& by) {
    if (by.size() == 1) return value_cell(values, by.front().read(id));
    std::vector<std::string> parts;
    parts.reserve(by.size());
    for (const heap::FieldPath& path : by) parts.push_back(values.literal(*path.read(id)));
    const heap::Graph& graph = values.graph();
    if (!by.empty()) return report::text(fmt::format("{}", fmt::join(parts, ", ")));
    if (values.is_string(graph.types[id]) || values.is_box(graph.types[id])) return content_cell(values, id);
    if (graph.class_of(id).kind == heap::ClassKind::array)
        return report::text(std::string(trim(values.label(id) + " " + values.preview(id, 30))));
    for (const heap::InstanceField& field : values.fields_of(graph.types[id]))
        parts.push_back(field.name + "=" + values.literal(*values.field(id, field.slot)));
    return report::text(fmt::format("{{{}}}", fmt::join(parts, ", ")));
}

double duplicated_share(const heap::Duplicates& found) {
    return found.total == 0 ? 0 : static_cast<double>(found.total - found.unique) / static_cast<double>(found.total);
}

// Gathers the results of one dump after another.
class DuplicatesReport {
public:
    explicit DuplicatesReport(const DuplicatesOptions& options) : options_(options) {
        const auto by_only = options.by.empty() ? report::Audience::scripts : report::Audience::everyone;
        const auto class_audience =
            options.classes.name.empty() ? report::Audience::everyone : report::Audience::scripts;
        groups_.columns = {{"value"},
                           {"count"},
                           {"wasted_bytes", "wasted"},
                           {"value_bytes", "in values", by_only},
                           {"class", "", class_audience},
                           {"address", "example"},
                           {"dump", "", has_several() ? report::Audience::everyone : report::Audience::scripts},
                           {"site", "its site", report::Audience::scripts}};
        if (!options.classes.name.empty() && options.by.empty() && !options.deep)
            groups_.note =
                "References count by identity, but for strings and boxes; --deep compares what they lead to.";
        most_groups_ = object_rows_needed(groups_, options.output);
    }

    void add_dump(const std::string& dump) {
        const heap::Graph graph = open_heap(dump);
        const heap::Values values(graph);
        const ClassChoice& choice = options_.classes;
        const auto warn_of = [&](const std::string& text) {
            warnings_.push_back(has_several() ? dump + ": " + text : text);
        };
        std::ranges::for_each(graph.description().warnings, warn_of);
        partial_ = partial_ || graph.description().partial;
        const bool is_ruby = graph.description().is_ruby();
        heap::DuplicateQuery query{
            .origins = origin_filter(choice, graph.description()), .with_dead = options_.all, .deep = options_.deep};
        query.classes = choice.name.empty() ? heap::value_classes(values)
                                            : heap::find_classes(graph.classes(), choice.name, choice.subclasses);
        heap::Duplicates found;
        if (!query.classes.ids.empty() || choice.name.empty()) {
            subject_ = !choice.name.empty() ? "instances of " + heap::name_of(graph.classes(), query.classes)
                       : is_ruby            ? "strings"
                                            : "strings, arrays and boxes";
            query.by = heap::paths_in(values, query.classes, options_.by);
            query.filters = heap::parse_filters(values, query.classes, choice.conditions);
            found = heap::find_duplicates(values, query);
        } else if (subject_.empty() && &dump == &options_.dumps.back()) {
            heap::throw_unknown_class(graph.classes(), choice.name);
        } else {
            warn_of(fmt::format("the dump has no class '{}'", choice.name));
        }
        const uint64_t unknown =
            heap::totals_of(graph, query.classes).by_state[static_cast<size_t>(heap::State::unknown)].objects;
        if (unknown > 0 && !options_.all)
            warn_of(fmt::format("left out {} not known to be live; --all includes them", number_of(unknown, "object")));
        if (found.unreadable > 0)
            warn_of(fmt::format(
                "left out {} {}", number_of(found.unreadable, is_ruby ? "string" : "object"),
                is_ruby ? "whose content Ruby does not dump: those that share another's bytes, or are not ASCII"
                        : "without the content or fields to compare"));
        if (graph.description().traced_objects > 0) groups_.columns.back().audience = report::Audience::everyone;
        add_results(dump, values, query, found);
    }

    report::Document finish() {
        report::Document document = heap_document("heap duplicates", {.partial = partial_, .warnings = warnings_});
        document.headline = {fmt::format("{} of {} {}{} are duplicates ({}){}; interning would save {}.",
                                         format_number(sum_.total - sum_.unique), format_number(sum_.total),
                                         options_.all ? "" : "live ", subject_, format_percent(duplicated_share(sum_)),
                                         options_.by.empty() ? "" : fmt::format(" by {}", fmt::join(options_.by, ", ")),
                                         format_bytes(sum_.wasted_bytes))};
        if (sum_.value_bytes > 0) {
            document.headline.push_back(fmt::format("Sharing only the strings and boxes in those fields would save {}.",
                                                    format_bytes(sum_.value_bytes)));
        }
        document.summary.insert(document.summary.end(),
                                {{"total", "Total", report::count(sum_.total)},
                                 {"unique", "Unique", report::count(sum_.unique)},
                                 {"duplication_pct", "Duplication", report::percent(duplicated_share(sum_))},
                                 {"wasted_bytes", "Wasted", report::bytes(sum_.wasted_bytes)},
                                 {"value_bytes", "", report::bytes(sum_.value_bytes)}});
        std::ranges::stable_sort(groups_.rows, std::greater{},
                                 [](const auto& row) { return std::get<int64_t>(row[2].value); });
        groups_.rows.resize(std::min(groups_.rows.size(), most_groups_));
        dumps_.detail = !has_several();
        if (has_several()) document.tables.push_back(dumps_);
        add_object_table(document, std::move(groups_), group_count_, options_.output);
        if (options_.by.empty()) document.tables.push_back(classes_table());
        if (!has_several()) document.tables.push_back(dumps_);
        return document;
    }

private:
    bool has_several() const { return options_.dumps.size() > 1; }

    void add_results(const std::string& dump, const heap::Values& values, const heap::DuplicateQuery& query,
                     const heap::Duplicates& found) {
        const heap::Graph& graph = values.graph();
        sum_.total += found.total;
        sum_.unique += found.unique;
        sum_.wasted_bytes += found.wasted_bytes;
        sum_.value_bytes += found.value_bytes;
        group_count_ += found.groups.size();
        dumps_.rows.push_back({report::text(dump), report::count(found.total), report::count(found.unique),
                               report::percent(duplicated_share(found)), report::bytes(found.wasted_bytes)});
        std::vector<heap::Amount> by_class(graph.classes().size());
        for (const heap::DuplicateGroup& group : found.groups)
            by_class[graph.types[group.kept]] += {group.count - 1, group.wasted_bytes};
        for (heap::ClassId id = 0; id < by_class.size(); ++id) {
            if (by_class[id].objects > 0) by_class_name_[graph.classes()[id].name] += by_class[id];
        }
        for (const heap::DuplicateGroup& group :
             std::span(found.groups).first(std::min(found.groups.size(), most_groups_))) {
            groups_.rows.push_back({group_value_cell(values, group.kept, query.by), report::count(group.count),
                                    report::bytes(group.wasted_bytes), report::bytes(group.value_bytes),
                                    report::text(graph.class_of(group.kept).name),
                                    object_address_cell(graph, group.kept), report::text(dump),
                                    site_cell(graph.ruby_record(group.kept))});
        }
    }

    report::Table classes_table() const {
        report::Table table{.key = "classes",
                            .title = "By class",
                            .columns = {{"class"}, {"duplicates"}, {"wasted_bytes", "wasted"}},
                            .default_limit = 10,
                            .detail = by_class_name_.size() < 2};
        std::vector<std::pair<std::string, heap::Amount>> sorted(by_class_name_.begin(), by_class_name_.end());
        std::ranges::stable_sort(sorted, std::greater{}, [](const auto& entry) { return entry.second.bytes; });
        for (const auto& [name, amount] : sorted)
            table.rows.push_back({report::text(name), report::count(amount.objects), report::bytes(amount.bytes)});
        return table;
    }

    const DuplicatesOptions& options_;
    report::Table groups_{.key = "groups", .title = "Groups of equal objects"};
    report::Table dumps_{
        .key = "dumps",
        .title = "By dump",
        .columns = {{"dump"}, {"total"}, {"unique"}, {"duplication_pct", "duplication"}, {"wasted_bytes", "wasted"}},
        .default_limit = 0};
    size_t most_groups_ = 0;
    uint64_t group_count_ = 0;
    heap::Duplicates sum_;
    std::map<std::string, heap::Amount> by_class_name_;
    std::string subject_;  // empty until a dump has the class
    std::vector<std::string> warnings_;
    bool partial_ = false;
};

int run_duplicates(DuplicatesOptions options) {
    take_class_from_dumps(options);
    DuplicatesReport gathered(options);
    for (const std::string& dump : options.dumps) gathered.add_dump(dump);
    emit(gathered.finish(), options.output);
    return 0;
}

}  // namespace

void add_heap_duplicates(Command& heap) {
    const auto options = std::make_shared<DuplicatesOptions>();
    Command command = heap.subcommand("duplicates", "Find equal objects, and what interning them would save");
    command.arguments("DUMP", options->dumps, "Heap dumps, and then a class (default: strings, arrays and boxes)")
        .option("--by", "PATH,...", "Compare only these fields, such as name or owner.id", appended_to(options->by))
        .flag("--deep", "Compare all that each object retains, such as the entries of a map", options->deep)
        .flag("--all", "Include objects that are not known to be live", options->all);
    add_subclasses_flag(command, options->classes);
    add_where_option(command, options->classes);
    add_origin_options(command, options->classes);
    add_output_options(command, options->output);
    command.action([options] { return run_duplicates(*options); });
}

}  // namespace perfgap::cli
