#include "heap/queries/class_census.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "heap/class_names.h"
#include "heap/index/retained.h"
#include "heap/queries/index_part.h"
#include "heap/queries/outermost.h"
#include "heap/values.h"

namespace perfgap::heap {
namespace {

struct RetainedByRow {
    std::vector<uint64_t> bytes;
};

constexpr auto groups_part = "groups";

const char* file_of_groups(CensusBy by) { return by == CensusBy::loader ? "loaders" : "packages"; }

// Objects that count for another class than their own.
using StandIns = tsl::robin_map<ObjectId, ClassId, NumberHash>;

// A loader is worth what it, its classes with their static fields, and their instances retain.
StandIns stand_ins_for_loaders(const Graph& graph, bool with_loaders) {
    StandIns counts_as;
    for (ClassId id = 0; id < graph.classes().size(); ++id) {
        const Class& type = graph.classes()[id];
        for (const uint64_t address : {type.address, with_loaders ? type.loader : 0}) {
            const ObjectId object = address == 0 ? none : graph.by_address.find(address);
            if (object != none) counts_as[object] = id;
        }
    }
    return counts_as;
}

std::vector<uint64_t> retained_by_row(const Graph& graph, const std::vector<uint32_t>& row_of_class, size_t rows,
                                      const StandIns& stand_ins) {
    if (const auto children = Inverse::if_made(graph, Inverse::Of::dominators)) {
        std::vector<uint8_t> may_stand_in(graph.classes().size());
        for (const auto& [object, type] : stand_ins) may_stand_in[graph.types[object]] = 1;
        const auto row_of = [&](ObjectId id) {
            const auto other = may_stand_in[graph.types[id]] != 0 ? stand_ins.find(id) : stand_ins.end();
            return row_of_class[other == stand_ins.end() ? graph.types[id] : other->second];
        };
        std::vector<uint64_t> retained(rows);
        for_each_outermost(graph, *children, rows, row_of,
                           [&](ObjectId id, uint32_t row) { retained[row] += graph.retained[id]; });
        return retained;
    }
    const ScratchSpace space = scratch_space_for(graph.size(), graph.index);
    if (stand_ins.empty()) return retained_by_group(graph.index, row_of_class, rows, space);
    const Scratch<ClassId> counts_as(space, graph.size());
    std::ranges::copy(graph.types.values(), counts_as.values().begin());
    for (const auto& [object, type] : stand_ins) counts_as[object] = type;
    return retained_by_group(graph.index, counts_as.values(), row_of_class, rows, space);
}

std::vector<CensusRow> census_with_empty_rows(const Description& description, const ClassSet& set, CensusBy by,
                                              const Graph* graph) {
    const std::vector<Class>& classes = description.classes;
    std::vector<CensusRow> rows;
    std::map<std::pair<uint64_t, std::string_view>, uint32_t> row_by_key;
    std::vector<uint32_t> row_of_class(classes.size(), none);
    for (const ClassId id : set.ids) {
        const Class& type = classes[id];
        const uint64_t number = by == CensusBy::type ? id : by == CensusBy::loader ? type.loader : 0;
        const std::string_view name = by == CensusBy::type      ? type.name
                                      : by == CensusBy::package ? package_name(type, description.runtime)
                                                                : std::string_view();
        const auto [place, is_new] = row_by_key.try_emplace({number, name}, rows.size());
        CensusRow& row =
            is_new ? rows.emplace_back(CensusRow{.first = id, .name = std::string(name)}) : rows[place->second];
        row_of_class[id] = place->second;
        ++row.classes;
        row.all += {type.objects, type.bytes};
        if (graph == nullptr) continue;
        row.live += graph->facts.totals[id].live();
        row.unreachable += graph->facts.totals[id].by_state[static_cast<size_t>(State::unreachable)];
        row.retained = graph->facts.totals[id].retained;
    }
    if (graph != nullptr && by != CensusBy::type) {
        std::ranges::replace(row_of_class, none, static_cast<uint32_t>(rows.size()));
        const bool is_of_all = set.ids.size() == classes.size();
        const auto retained = graph->memo->get(file_of_groups(by) + key_of(set), [&] {
            if (const auto folder = is_of_all ? find_index_part(*graph, groups_part) : std::nullopt) {
                const Column<uint64_t> stored(*folder / file_of_groups(by));
                return RetainedByRow{{stored.values().begin(), stored.values().end()}};
            }
            return RetainedByRow{
                retained_by_row(*graph, row_of_class, rows.size() + 1,
                                by == CensusBy::loader ? stand_ins_for_loaders(*graph, is_of_all) : StandIns())};
        });
        for (size_t i = 0; i < rows.size(); ++i) rows[i].retained = retained->bytes[i];
    }
    return rows;
}

}  // namespace

std::string_view package_name(const Class& type, RuntimeId runtime) {
    if (runtime == RuntimeId::ruby) {
        if (type.name.starts_with("#<") || type.name.starts_with("<class ")) return "(anonymous)";
        if (type.name.starts_with('<')) return "(internal)";
        const size_t colons = type.name.rfind("::");
        return colons == std::string::npos ? "(top level)" : std::string_view(type.name).substr(0, colons);
    }
    if (type.element != Type::reference) return "(primitive arrays)";
    const size_t dot = type.name.rfind('.');
    if (dot != std::string::npos) return std::string_view(type.name).substr(0, dot);
    const std::string_view element = std::string_view(type.name).substr(0, type.name.find('['));
    return std::ranges::count(type_names, element) != 0 ? "(primitive arrays)" : "(default package)";
}

std::vector<CensusRow> take_class_census(const Description& description, const ClassSet& set, CensusBy by,
                                         const Graph* graph) {
    std::vector<CensusRow> rows = census_with_empty_rows(description, set, by, graph);
    // A loader whose classes have no objects is worth seeing, as it may have leaked.
    if (by != CensusBy::loader) std::erase_if(rows, [](const CensusRow& row) { return row.all.objects == 0; });
    return rows;
}

void store_retained_by_group(const Graph& graph) {
    make_index_part(graph, groups_part, [&](const Path& folder) {
        constexpr std::array groupings{CensusBy::package, CensusBy::loader};
        parallel_for(groupings.size(), [&](size_t i) {
            std::vector<uint64_t> retained;
            for (const CensusRow& row :
                 census_with_empty_rows(graph.description(), all_classes(graph.classes()), groupings[i], &graph))
                retained.push_back(row.retained);
            ColumnWriter(folder / file_of_groups(groupings[i])).write(0, retained);
        });
    });
}

std::optional<InstanceLayout> layout_of(const Description& description, ClassId type) {
    const Class& own = description.classes[type];
    if (own.kind == ClassKind::array || !has_known_fields(description, type)) return std::nullopt;
    InstanceLayout layout;
    for (; type != none; type = description.classes[type].super) {
        for (const Field& field : description.classes[type].fields) {
            // Android lists the header among the fields of Object.
            if (field.name.starts_with("shadow$_")) continue;
            ++layout.fields[static_cast<size_t>(field.type)];
            layout.field_bytes += width_of(field.type, description.layout.reference_bytes);
        }
    }
    const uint32_t used = description.layout.header_bytes + layout.field_bytes + own.hidden_bytes;
    layout.padding_bytes = own.instance_bytes - std::min(own.instance_bytes, used);
    return layout;
}

AmountsByName amounts_by_name(const std::vector<Class>& classes, const std::function<ObjectTotal(ClassId)>& amount_of) {
    AmountsByName amounts;
    for (ClassId id = 0; id < classes.size(); ++id) {
        if (const ObjectTotal amount = amount_of(id); amount.objects > 0)
            amounts[without_serial_numbers(classes[id].name)] += amount;
    }
    return amounts;
}

std::vector<ClassChange> compare_amounts(const AmountsByName& a, const AmountsByName& b) {
    std::vector<ClassChange> changes;
    changes.reserve(a.size() + b.size());
    for (const auto& [name, amount] : a)
        changes.push_back({name, amount, b.contains(name) ? b.at(name) : ObjectTotal{}});
    for (const auto& [name, amount] : b) {
        if (!a.contains(name)) changes.push_back({name, {}, amount});
    }
    std::ranges::stable_sort(changes, std::greater{}, &ClassChange::bytes_delta);
    return changes;
}

}  // namespace perfgap::heap
