#include "heap/queries/instances.h"
#include "answers/heap/cells.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

// Of all that is shown, only these sizes need a core's index.
bool shows_retained(const InstancesRequest& request, const heap::Description& description) {
    return !description.core || request.retained || request.order == HeapOrder::retained;
}

report::Table instance_columns(const InstancesRequest& request, const heap::Description& description) {
    report::Table table{.key = "instances", .title = "Instances", .columns = {{"address"}, {"class"}, {"bytes"}}};
    if (shows_retained(request, description)) table.columns.push_back({"retained"});
    table.columns.push_back({"state"});
    if (description.traced_objects > 0)
        table.columns.insert(table.columns.end(),
                             {{"site"}, {"method", "", report::Audience::scripts}, {"generation"}});
    // The dot keeps a field such as `state` apart from the column of that name.
    for (const std::string& field : request.fields) table.columns.push_back({"." + field});
    return table;
}

void add_instance_rows(report::Table& table, const heap::Values& values, const std::vector<heap::ObjectId>& ids,
                       const std::vector<heap::FieldPath>& fields, bool with_retained) {
    const heap::Graph& graph = values.graph();
    bool has_content = false;
    table.rows.reserve(ids.size());
    for (const heap::ObjectId id : ids) {
        std::vector<report::Cell>& cells = table.rows.emplace_back();
        cells.reserve(table.columns.size() + 1);
        cells.push_back(object_address_cell(graph, id));
        cells.push_back(report::text(graph.class_of(id).name));
        cells.push_back(report::bytes(graph.bytes[id]));
        if (with_retained) cells.push_back(report::bytes(graph.retained[id]));
        cells.push_back(reachability_cell(graph.states[id]));
        if (graph.description().traced_objects > 0) {
            const heap::ruby::Record record = graph.ruby_record(id);
            cells.insert(cells.end(), {site_cell(record), method_cell(record), generation_cell(record.generation)});
        }
        for (const heap::FieldPath& field : fields) cells.push_back(value_cell(values, field.read(id)));
        cells.push_back(content_cell(values, id));
        has_content = has_content || !std::holds_alternative<std::monostate>(cells.back().value);
    }
    table.columns.push_back({"value", "", has_content ? report::Audience::everyone : report::Audience::scripts});
}

// What was found, with or without an index.
struct InstanceListing {
    const heap::Description& description;
    heap::InstanceQuery query;
    report::Table table;
    std::vector<heap::ClassTotals> by_class;  // in the order of the query's classes
    bool lacks_dead_objects = false;
    std::function<report::Cell(uint64_t)> loader_cell;
};

report::Table instance_classes_table(const InstanceListing& found) {
    const heap::ClassSet& set = found.query.classes;
    report::Table table{.key = "classes", .title = "By class", .columns = {{"class"}, {"count"}, {"live"}, {"bytes"}}};
    const bool has_loaders = found.description.kind().is_jvm;
    if (has_loaders) table.columns.push_back({"loader"});
    std::multimap<uint64_t, size_t, std::greater<>> by_bytes;
    for (size_t i = 0; i < set.ids.size(); ++i) {
        if (const heap::ObjectTotal all = heap::total_of(found.by_class[i]); all.objects > 0)
            by_bytes.emplace(all.bytes, i);
    }
    for (const auto& [bytes, i] : by_bytes) {
        const heap::Class& type = found.description.classes[set.ids[i]];
        table.rows.push_back({report::text(type.name), report::count(heap::total_of(found.by_class[i]).objects),
                              report::count(found.by_class[i].live().objects), report::bytes(bytes)});
        if (has_loaders) table.rows.back().push_back(found.loader_cell(type.loader));
    }
    table.detail = table.rows.size() < 2;
    return table;
}

// Says why there may be fewer than the user expects.
std::string hint_on_count(const heap::Description& description, const heap::ClassSet& set,
                          const InstancesRequest& request) {
    const auto objects_of = [&](const heap::ClassSet& some) {
        uint64_t objects = 0;
        for (const heap::ClassId id : some.ids) objects += description.classes[id].objects;
        return objects;
    };
    const uint64_t own = objects_of(set);
    const uint64_t with_subclasses = objects_of(heap::with_subclasses(description.classes, set));
    if (with_subclasses > own)
        return fmt::format("Subclasses have {}; --subclasses includes them.",
                           number_of(with_subclasses - own, "instance"));
    const heap::Class& first = description.classes[set.ids.front()];
    const bool may_be_interface = own == 0 && set.ids.size() == 1 && first.kind == heap::ClassKind::instance &&
                                  first.fields.empty() && request.classes.subclasses;
    if (may_be_interface && description.is_ruby()) return "If this is a module, name the classes that include it.";
    return may_be_interface ? "If this is an interface, name its classes: a dump does not say which implement it." : "";
}

void add_instance_totals(report::Document& document, const InstanceListing& found, const heap::ClassTotals& totals) {
    const heap::InstanceQuery& query = found.query;
    const auto count_in = [&](heap::State state) { return totals.by_state[static_cast<size_t>(state)].objects; };
    const heap::ObjectTotal all = heap::total_of(totals), live = totals.live();
    const uint64_t unreachable = count_in(heap::State::unreachable), unknown = count_in(heap::State::unknown);
    const bool is_filtered = !query.filters.empty() || !query.origins.keeps_all() || !query.states.all();
    document.headline = {fmt::format("{} of {}, {}: {} live, {} unreachable{}.",
                                     number_of(all.objects, is_filtered ? "matching instance" : "instance"),
                                     heap::name_of(found.description.classes, query.classes), format_bytes(all.bytes),
                                     format_number(live.objects), format_number(unreachable),
                                     unknown > 0 ? fmt::format(", {} unknown", format_number(unknown)) : "")};
    if (query.states[static_cast<size_t>(heap::State::unreachable)] && found.lacks_dead_objects && unreachable == 0)
        document.warnings.push_back(without_dead_objects(found.description));
    document.summary.insert(document.summary.end(), {{"count", "", report::count(all.objects)},
                                                     {"live", "", report::count(live.objects)},
                                                     {"unreachable", "", report::count(unreachable)},
                                                     {"unknown", "", report::count(unknown)},
                                                     {"bytes", "", report::bytes(all.bytes)},
                                                     {"live_bytes", "", report::bytes(live.bytes)}});
}

InstanceListing start_listing(const InstancesRequest& request, const heap::Description& description) {
    InstanceListing listing{description,
                            {.states = request.states.none() ? ~request.states : request.states},
                            instance_columns(request, description)};
    listing.query.classes = chosen_classes(request.classes, description);
    listing.query.origins = origin_filter(request.classes, description);
    listing.query.window = object_window(listing.table, request);
    return listing;
}

report::Document instances_document(InstanceListing found, const InstancesRequest& request) {
    heap::ClassTotals totals;
    for (const heap::ClassTotals& more : found.by_class) heap::add_states(totals, more);
    report::Document document = heap_document("heap instances", found.description);
    add_instance_totals(document, found, totals);
    if (std::string hint = hint_on_count(found.description, found.query.classes, request); !hint.empty())
        document.headline.push_back(std::move(hint));
    add_object_table(document, std::move(found.table), heap::total_of(totals).objects, request);
    document.tables.push_back(instance_classes_table(found));
    document.tables.push_back(states_table(totals));
    document.tables.back().detail = totals.live().objects == totals.by_state.front().objects;
    skip_in_chosen_table(document, request);
    return document;
}

// Shows just what the index would. Empty if it cannot.
std::optional<report::Document> traced_instances(heap::Reader& core, const InstancesRequest& request) {
    const std::vector<heap::Class>& classes = core.description().classes;
    InstanceListing listing = start_listing(request, core.description());
    const heap::InstanceQuery& query = listing.query;
    const auto has_content = [&](heap::ClassId id) {
        return classes[id].objects > 0 && heap::may_have_content(classes, id);
    };
    if (std::ranges::any_of(query.classes.ids, has_content)) return std::nullopt;
    const std::optional<heap::Traced> traced = core.trace({query.classes.has, query.states, query.window.end()});
    if (!traced) return std::nullopt;
    for (const auto& [address, bytes, type, state] : query.window.of(std::span(traced->listed))) {
        listing.table.rows.push_back({address_cell(address),
                                      report::text(classes[type].name),
                                      report::bytes(bytes),
                                      reachability_cell(state),
                                      {}});
    }
    listing.table.columns.push_back({"value", "", report::Audience::scripts});
    for (const heap::ClassId id : query.classes.ids) listing.by_class.push_back(traced->totals[id]);
    listing.lacks_dead_objects = heap::lacks_dead_objects(core.description(), traced->dead_objects);
    listing.loader_cell = [&](uint64_t address) {
        if (address == 0) return report::text(boot_loader_title);
        const auto type = traced->loader_classes.find(address);
        if (type == traced->loader_classes.end()) return report::text(heap::format_address(address));
        return report::Cell{.value = classes[type->second].name + "@" + heap::format_address(address),
                            .object = address};
    };
    return instances_document(std::move(listing), request);
}

report::Document indexed_instances(HeapDump& dump, const InstancesRequest& request) {
    const heap::Graph& graph = dump.graph();
    const heap::Values& values = dump.values();
    InstanceListing listing = start_listing(request, graph.description());
    heap::InstanceQuery& query = listing.query;
    query.filters = heap::parse_filters(values, query.classes, request.classes.conditions);
    if (request.order != HeapOrder::usual)
        query.largest_first = request.order == HeapOrder::bytes ? &graph.bytes : &graph.retained;
    const std::vector<heap::FieldPath> fields = heap::paths_in(values, query.classes, request.fields);

    heap::Instances found = heap::find_instances(graph, query);
    add_instance_rows(listing.table, values, found.listed, fields, shows_retained(request, graph.description()));
    listing.by_class = std::move(found.by_class);
    listing.lacks_dead_objects = heap::lacks_dead_objects(graph);
    listing.loader_cell = [&](uint64_t address) { return loader_cell(values, address); };
    return instances_document(std::move(listing), request);
}

}  // namespace

report::Document heap_instances(HeapDump& dump, const InstancesRequest& request) {
    if (request.classes.name.empty()) throw UsageError("name a class, or a pattern such as '*'");
    std::optional<report::Document> traced;
    if (request.classes.conditions.empty() && request.fields.empty() && request.order == HeapOrder::usual &&
        !request.retained)
        dump.with_unindexed_core([&](heap::Reader& core) { traced = traced_instances(core, request); });
    return traced ? std::move(*traced) : indexed_instances(dump, request);
}

}  // namespace perfgap::answers
