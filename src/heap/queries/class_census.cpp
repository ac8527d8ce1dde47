#include "heap/queries/class_census.h"

#include "heap/class_names.h"
#include "heap/index/retained.h"
#include "heap/values.h"

namespace perfgap::heap {
namespace {

struct RetainedByRow {
    std::vector<uint64_t> bytes;
};

// A loader is worth what it, its classes with their static fields, and their instances retain.
std::vector<uint64_t> retained_by_loader(const Graph& graph, const std::vector<uint32_t>& row_of_class, size_t rows,
                                         bool with_loaders) {
    const ScratchSpace space = scratch_space_for(graph.size(), graph.index);
    const Scratch<ClassId> counts_as(space, graph.size());
    std::ranges::copy(graph.types.values(), counts_as.values().begin());
    for (ClassId id = 0; id < graph.classes().size(); ++id) {
        const Class& type = graph.classes()[id];
        for (const uint64_t address : {type.address, with_loaders ? type.loader : 0}) {
            const ObjectId object = address == 0 ? none : graph.by_address.find(address);
            if (object != none) counts_as[object] = id;
        }
    }
    return retained_by_group(graph.index, counts_as.values(), row_of_class, rows, space);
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
        const auto retained = graph->memo->get(fmt::format("{} {}", static_cast<int>(by), key_of(set)), [&] {
            return RetainedByRow{
                by == CensusBy::loader
                    ? retained_by_loader(*graph, row_of_class, rows.size() + 1, set.ids.size() == classes.size())
                    : retained_by_group(graph->index, row_of_class, rows.size() + 1,
                                        scratch_space_for(graph->size(), graph->index))};
        });
        for (size_t i = 0; i < rows.size(); ++i) rows[i].retained = retained->bytes[i];
    }
    // A loader whose classes have no objects is worth seeing, as it may have leaked.
    if (by != CensusBy::loader) std::erase_if(rows, [](const CensusRow& row) { return row.all.objects == 0; });
    return rows;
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
