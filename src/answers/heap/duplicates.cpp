#include <fmt/format.h>

#include "answers/heap/cells.h"
#include "base/units.h"
#include "heap/queries/duplicates.h"

namespace perfgap::answers {
namespace {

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

std::shared_ptr<const heap::Duplicates> remembered_duplicates(const heap::Values& values,
                                                              const heap::DuplicateQuery& query,
                                                              const DuplicatesRequest& request) {
    const ClassChoice& choice = request.classes;
    std::string key =
        fmt::format("{} {} {} {} ", request.all, request.deep, request.by.size(), choice.conditions.size());
    for (const auto& words : {request.by, choice.conditions, {choice.site, choice.generations}}) {
        for (const std::string& word : words) key += word + '\0';
    }
    key += heap::key_of(query.classes);
    heap::Memo& memo = *values.graph().memo;
    if (auto known = memo.find<heap::Duplicates>(key)) return known;
    heap::Duplicates found = heap::find_duplicates(values, query);
    const size_t bytes = found.groups.capacity() * sizeof(heap::DuplicateGroup);
    return memo.keep(key, std::move(found), bytes);
}

// Gathers the results of one dump after another.
class DuplicatesReport {
public:
    DuplicatesReport(const DuplicatesRequest& request, size_t dumps) : request_(request), dump_count_(dumps) {
        const auto by_only = request.by.empty() ? report::Audience::scripts : report::Audience::everyone;
        const auto class_audience =
            request.classes.name.empty() ? report::Audience::everyone : report::Audience::scripts;
        groups_.columns = {{"value"},
                           {"count"},
                           {"wasted_bytes", "wasted"},
                           {"value_bytes", "in values", by_only},
                           {"class", "", class_audience},
                           {"address", "example"},
                           {"dump", "", has_several() ? report::Audience::everyone : report::Audience::scripts},
                           {"site", "its site", report::Audience::scripts}};
        if (!request.classes.name.empty() && request.by.empty() && !request.deep)
            groups_.note =
                "References count by identity, but for strings and boxes; --deep compares what they lead to.";
        window_ = object_window(groups_, request);
    }

    void add_dump(HeapDump& dump) {
        const heap::Graph& graph = dump.graph();
        const heap::Values& values = dump.values();
        const ClassChoice& choice = request_.classes;
        const auto warn_of = [&](const std::string& text) {
            warnings_.push_back(has_several() ? dump.name() + ": " + text : text);
        };
        std::ranges::for_each(graph.description().warnings, warn_of);
        partial_ = partial_ || graph.description().partial;
        const bool is_ruby = graph.description().is_ruby();
        heap::DuplicateQuery query{
            .origins = origin_filter(choice, graph.description()), .with_dead = request_.all, .deep = request_.deep};
        query.classes = choice.name.empty() ? heap::value_classes(values)
                                            : heap::find_classes(graph.classes(), choice.name, choice.subclasses);
        auto found = std::make_shared<const heap::Duplicates>();
        if (!query.classes.ids.empty() || choice.name.empty()) {
            subject_ = !choice.name.empty() ? "instances of " + heap::name_of(graph.classes(), query.classes)
                       : is_ruby            ? "strings"
                                            : "strings, arrays and boxes";
            query.by = heap::paths_in(values, query.classes, request_.by);
            query.filters = heap::parse_filters(values, query.classes, choice.conditions);
            found = remembered_duplicates(values, query, request_);
        } else if (subject_.empty() && dumps_.rows.size() + 1 == dump_count_) {
            heap::throw_unknown_class(graph.classes(), choice.name);
        } else {
            warn_of(fmt::format("the dump has no class '{}'", choice.name));
        }
        const uint64_t unknown =
            heap::totals_of(graph, query.classes).by_state[static_cast<size_t>(heap::State::unknown)].objects;
        if (unknown > 0 && !request_.all)
            warn_of(fmt::format("left out {} not known to be live; --all includes them", number_of(unknown, "object")));
        if (found->unreadable > 0)
            warn_of(fmt::format(
                "left out {} {}", number_of(found->unreadable, is_ruby ? "string" : "object"),
                is_ruby ? "whose content Ruby does not dump: those that share another's bytes, or are not ASCII"
                        : "without the content or fields to compare"));
        if (graph.description().traced_objects > 0) groups_.columns.back().audience = report::Audience::everyone;
        add_results(dump.name(), values, query, *found);
    }

    report::Document finish() {
        report::Document document = heap_document("heap duplicates", {.partial = partial_, .warnings = warnings_});
        document.headline = {fmt::format("{} of {} {}{} are duplicates ({}){}; interning would save {}.",
                                         format_number(sum_.total - sum_.unique), format_number(sum_.total),
                                         request_.all ? "" : "live ", subject_, format_percent(duplicated_share(sum_)),
                                         request_.by.empty() ? "" : fmt::format(" by {}", fmt::join(request_.by, ", ")),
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
        if (has_several()) {
            const auto kept = window_.of(std::span(groups_.rows));
            groups_.rows = std::vector(kept.begin(), kept.end());
        }
        dumps_.detail = !has_several();
        if (has_several()) document.tables.push_back(dumps_);
        add_object_table(document, std::move(groups_), group_count_, request_);
        if (request_.by.empty()) document.tables.push_back(classes_table());
        if (!has_several()) document.tables.push_back(dumps_);
        skip_in_chosen_table(document, request_);
        return document;
    }

private:
    bool has_several() const { return dump_count_ > 1; }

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
        std::vector<heap::ObjectTotal> by_class(graph.classes().size());
        for (const heap::DuplicateGroup& group : found.groups)
            by_class[graph.types[group.kept]] += {group.count - 1, group.wasted_bytes};
        for (heap::ClassId id = 0; id < by_class.size(); ++id) {
            if (by_class[id].objects > 0) by_class_name_[graph.classes()[id].name] += by_class[id];
        }
        // Which groups of several dumps are skipped is known only once all have been read.
        const heap::Window window = has_several() ? heap::Window{.limit = window_.end()} : window_;
        for (const heap::DuplicateGroup& group : window.of(std::span(found.groups))) {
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
        std::vector<std::pair<std::string, heap::ObjectTotal>> sorted(by_class_name_.begin(), by_class_name_.end());
        std::ranges::stable_sort(sorted, std::greater{}, [](const auto& entry) { return entry.second.bytes; });
        for (const auto& [name, amount] : sorted)
            table.rows.push_back({report::text(name), report::count(amount.objects), report::bytes(amount.bytes)});
        return table;
    }

    const DuplicatesRequest& request_;
    size_t dump_count_;
    report::Table groups_{.key = "groups", .title = "Groups of equal objects"};
    report::Table dumps_{
        .key = "dumps",
        .title = "By dump",
        .columns = {{"dump"}, {"total"}, {"unique"}, {"duplication_pct", "duplication"}, {"wasted_bytes", "wasted"}},
        .default_limit = 0};
    heap::Window window_;
    uint64_t group_count_ = 0;
    heap::Duplicates sum_;
    std::map<std::string, heap::ObjectTotal> by_class_name_;
    std::string subject_;  // empty until a dump has the class
    std::vector<std::string> warnings_;
    bool partial_ = false;
};

}  // namespace

report::Document heap_duplicates(std::vector<std::shared_ptr<HeapDump>> dumps, const DuplicatesRequest& request) {
    if (dumps.empty()) throw UsageError("name a dump; see --help");
    if (request.classes.name.empty() && (!request.by.empty() || request.classes.subclasses || request.deep))
        throw UsageError("--by, --deep and --subclasses need a class after the dump");
    if (request.deep && !request.by.empty())
        throw UsageError("--deep compares whole objects, and --by some fields; give one");
    DuplicatesReport gathered(request, dumps.size());
    for (std::shared_ptr<HeapDump>& dump : dumps) gathered.add_dump(*std::exchange(dump, nullptr));
    return gathered.finish();
}

}  // namespace perfgap::answers
