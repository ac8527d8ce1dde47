#include "heap/sql/schema.h"

#include "heap/queries/origins.h"
#include "heap/ruby_values.h"

namespace perfgap::heap::sql {
namespace {

using Holds = TableColumn::Holds;

constexpr TableColumn own_address{"address", Holds::address,
                                  [](const Row& row) { return row.heap.address_of(row.object); }, Lookup::by_address};
constexpr TableColumn own_class{"class", Holds::text,
                                [](const Row& row) { return Datum(row.heap.graph.class_of(row.object).name); },
                                Lookup::by_class};
constexpr TableColumn own_bytes{"bytes", Holds::integer,
                                [](const Row& row) { return whole(row.heap.graph.bytes[row.object]); }};
constexpr TableColumn own_retained{"retained", Holds::integer,
                                   [](const Row& row) { return whole(row.heap.graph.retained[row.object]); }};
constexpr TableColumn own_dominator{
    "dominator", Holds::address,
    [](const Row& row) { return row.heap.address_of(row.heap.graph.dominators[row.object]); }, Lookup::by_dominator};

VirtualTable objects_table() {
    const auto state = [](const Row& row) {
        return Datum(std::string(state_names[static_cast<size_t>(row.heap.graph.states[row.object])]));
    };
    const auto live = [](const Row& row) {
        const State own = row.heap.graph.states[row.object];
        return own == State::unknown ? Datum{} : whole(is_live(own) ? 1 : 0);
    };
    const auto referrer = [](const Row& row) { return row.heap.address_of(row.heap.graph.referrers[row.object]); };
    const auto length = [](const Row& row) {
        const auto count = row.heap.values.length(row.object);
        return count ? whole(*count) : Datum{};
    };
    return {"objects",
            {own_address,
             own_class,
             own_bytes,
             own_retained,
             {"state", Holds::text, state},
             {"live", Holds::integer, live},
             own_dominator,
             {"referrer", Holds::address, referrer},
             {"length", Holds::integer, length},
             {"value", Holds::anything, [](const Row& row) { return row.heap.content_of(row.object); }}},
            [](Heap&, ObjectId) { return uint64_t{1}; }};
}

VirtualTable dominators_table() {
    return {"dominators",
            {own_address, own_class, own_bytes, own_retained, own_dominator},
            [](Heap& heap, ObjectId id) -> uint64_t { return heap.graph.states[id] == State::unreachable ? 0 : 1; }};
}

Datum text_or_null(std::string text) { return text.empty() ? Datum{} : std::move(text); }

VirtualTable allocations_table() {
    static constexpr auto record = [](const Row& row) -> const auto& { return row.heap.ruby_record(row.object); };
    const auto line = [](const Row& row) { return record(row).file.empty() ? Datum{} : whole(record(row).line); };
    return {"allocations",
            {own_address,
             own_class,
             own_bytes,
             {"site", Holds::text, [](const Row& row) { return text_or_null(record(row).site()); }},
             {"file", Holds::text, [](const Row& row) { return text_or_null(std::string(record(row).file)); }},
             {"line", Holds::integer, line},
             {"method", Holds::text, [](const Row& row) { return text_or_null(ruby::unescaped(record(row).method)); }},
             {"generation", Holds::integer, [](const Row& row) { return whole(record(row).generation.value_or(0)); }}},
            [](Heap& heap, ObjectId id) -> uint64_t { return heap.ruby_record(id).generation ? 1 : 0; },
            nullptr,
            [](const Values& values) { require_origins(values.graph().description()); }};
}

// The fields of a class object are its class's static fields.
const std::vector<Field>* statics_of(const Heap& heap, ObjectId id) {
    const ClassId type = heap.values.described_by(id);
    return type == none ? nullptr : &heap.graph.classes()[type].statics;
}

Value field_in(const Row& row) {
    if (const auto* statics = statics_of(row.heap, row.object))
        return {(*statics)[row.index].type, (*statics)[row.index].value};
    return *row.heap.values.field(row.object, row.heap.fields_of(row.heap.graph.types[row.object])[row.index].slot);
}

Value element_in(const Row& row) { return *row.heap.values.element(row.object, row.index); }

template <Value (*Read)(const Row&)>
constexpr TableColumn value_column{"value", Holds::anything,
                                   [](const Row& row) { return row.heap.datum_of(Read(row)); }};

template <Value (*Read)(const Row&)>
constexpr TableColumn target_column{
    "target", Holds::address, [](const Row& row) { return row.heap.address_of(row.heap.values.target(Read(row))); },
    Lookup::by_target};

VirtualTable fields_table() {
    const auto name = [](const Row& row) {
        const auto* statics = statics_of(row.heap, row.object);
        return Datum(statics != nullptr ? (*statics)[row.index].name
                                        : row.heap.fields_of(row.heap.graph.types[row.object])[row.index].name);
    };
    const auto type = [](const Row& row) {
        return Datum(std::string(type_names[static_cast<size_t>(field_in(row).type)]));
    };
    const auto count = [](Heap& heap, ObjectId id) -> uint64_t {
        if (const auto* statics = statics_of(heap, id)) return statics->size();
        return heap.graph.fields(id) == nullptr ? 0 : heap.fields_of(heap.graph.types[id]).size();
    };
    return {"fields",
            {own_address,
             own_class,
             {"name", Holds::text, name},
             {"type", Holds::text, type},
             value_column<field_in>,
             target_column<field_in>},
            count,
            nullptr,
            [](const Values& values) { values.require_values("read the table fields"); }};
}

VirtualTable elements_table() {
    const auto count = [](Heap& heap, ObjectId id) -> uint64_t {
        return heap.values.element(id, 0) ? heap.graph.elements(id).length : 0;
    };
    return {"elements",
            {own_address,
             own_class,
             {"position", Holds::integer, [](const Row& row) { return whole(row.index); }},
             value_column<element_in>,
             target_column<element_in>},
            count,
            nullptr,
            [](const Values& values) { values.require_values("read the table elements"); }};
}

Value entry_in(const Row& row) { return row.heap.entries(row.object)[row.index].value; }
Value key_in(const Row& row) { return row.heap.entries(row.object)[row.index].key.value_or(Value{}); }

VirtualTable entries_table() {
    const auto count = [](Heap& heap, ObjectId id) -> uint64_t {
        return heap.containers().is_container(heap.graph.types[id]) ? heap.entries(id).size() : 0;
    };
    return {"entries",
            {own_address,
             own_class,
             {"position", Holds::integer, [](const Row& row) { return whole(row.index); }},
             {"key", Holds::anything, value_column<key_in>.read},
             {"key_target", Holds::address, target_column<key_in>.read},
             value_column<entry_in>,
             {"target", Holds::address, target_column<entry_in>.read}},
            count,
            nullptr,
            [](const Values& values) { values.require_values("read the table entries"); }};
}

// An array's rows are its elements and then its class, so that naming each takes no search.
uint64_t listed_elements(const Heap& heap, ObjectId id) {
    const auto first = heap.values.element(id, 0);
    return first && first->type == Type::reference ? heap.graph.elements(id).length : 0;
}

ObjectId link_in(const Row& row) {
    const uint64_t elements = listed_elements(row.heap, row.object);
    if (elements == 0) return row.heap.graph.links.from(row.object)[row.index];
    if (row.index < elements) return row.heap.values.target(element_in(row));
    const bool is_boot_class = row.heap.graph.class_of(row.object).loader == 0;
    return is_boot_class ? none : row.heap.values.class_object(row.heap.graph.types[row.object]);
}

Datum link_name(const Row& row) {
    if (row.heap.graph.description().is_ruby())
        return ruby::reference_name_at(row.heap.graph, row.object, row.heap.ruby_record(row.object), row.index);
    const uint64_t elements = listed_elements(row.heap, row.object);
    if (elements > 0) return row.index < elements ? fmt::format("[{}]", row.index) : "<class>";
    const auto earlier = row.heap.graph.links.from(row.object).first(row.index);
    const ObjectId target = link_in(row);
    return row.heap.values.reference_name(row.object, target, std::ranges::count(earlier, target));
}

VirtualTable references_table() {
    const auto count = [](Heap& heap, ObjectId id) -> uint64_t {
        const uint64_t elements = listed_elements(heap, id);
        return elements > 0 ? elements + 1 : heap.graph.links.from(id).size();
    };
    const auto target = [](const Row& row) { return row.heap.address_of(link_in(row)); };
    return {"refs",
            {{"source", Holds::address, own_address.read, Lookup::by_address},
             own_class,
             {"name", Holds::text, link_name},
             {"target", Holds::address, target, Lookup::by_target}},
            count,
            [](const Row& row) { return link_in(row) == none; }};
}

}  // namespace

const std::vector<VirtualTable>& virtual_tables() {
    static const std::vector<VirtualTable> tables{objects_table(),    fields_table(),     elements_table(),
                                                  entries_table(),    references_table(), dominators_table(),
                                                  allocations_table()};
    return tables;
}

}  // namespace perfgap::heap::sql
