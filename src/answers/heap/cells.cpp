#include "answers/heap/cells.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"

namespace perfgap::answers {
namespace {

// A string that many rows refer to would otherwise be copied whole for each.
constexpr uint64_t most_cell_characters = 10'000;

report::Value exact_value(const heap::Value& value) {
    if (value.type == heap::Type::boolean) return value.bits != 0;
    return value.is_real() ? report::Value(value.real()) : value.integer();
}

// `id` is the object that the value refers to, if any.
report::Cell literal_cell(const heap::Values& values, const heap::Value& value, heap::ObjectId id) {
    std::string shown = values.literal(value);
    if (const auto text =
            id != heap::none && values.is_string(values.graph().types[id]) ? values.text(id) : std::nullopt)
        return {text->utf8(most_cell_characters), std::move(shown)};
    const heap::Value plain = values.unboxed(id).value_or(value);
    if (plain.type == heap::Type::character) return {shown.substr(1, shown.size() - 2), shown};
    if (plain.type == heap::Type::reference || !std::isfinite(plain.real())) return report::text(std::move(shown));
    return {exact_value(plain), std::move(shown)};
}

}  // namespace

report::Document heap_document(std::string title, const heap::Description& description) {
    report::Document document{.title = std::move(title), .warnings = description.warnings, .is_private = true};
    document.summary.push_back({"partial", description.partial ? "Partial" : "", report::flag(description.partial)});
    return document;
}

heap::ObjectId object_named(const heap::Values& values, std::string_view text) {
    if (heap::parse_address(text)) return values.object_at(text);
    std::vector<std::string> addresses;
    for (const heap::ClassId type : heap::find_classes(values.graph().classes(), text, false).ids) {
        if (const heap::ObjectId id = values.class_object(type); id != heap::none)
            addresses.push_back(heap::format_address(values.graph().addresses[id]));
    }
    constexpr size_t most_listed = 10;
    if (addresses.size() > 1) {
        throw Error("'{}' fits {} classes; give the address of one. They lie at {}", text, addresses.size(),
                    fmt::join(std::span(addresses).first(std::min(addresses.size(), most_listed)), ", at "));
    }
    return values.object_at(addresses.empty() ? text : addresses.front());
}

report::Cell address_cell(uint64_t address) { return {.value = heap::format_address(address), .object = address}; }

report::Cell object_address_cell(const heap::Graph& graph, heap::ObjectId id) {
    return id == heap::none ? report::Cell{} : address_cell(graph.addresses[id]);
}

report::Cell reachability_cell(heap::State state) {
    return report::text(std::string(heap::state_names[static_cast<size_t>(state)]),
                        heap::is_live(state) ? report::Tone::plain : report::Tone::muted);
}

heap::ClassSet chosen_classes(const ClassChoice& choice, const heap::Description& description) {
    const std::vector<heap::Class>& classes = description.classes;
    heap::ClassSet set = choice.name.empty() ? heap::all_classes(classes)
                                             : heap::select_classes(classes, choice.name, choice.subclasses);
    const auto narrow = [&](const std::string& to, const std::function<bool(const heap::Class&)>& keeps) {
        set = heap::classes_where(classes.size(),
                                  [&](heap::ClassId id) { return set.has[id] != 0 && keeps(classes[id]); });
        if (set.ids.empty())
            throw Error("the dump has no class{} {}", choice.name.empty() ? "" : " '" + choice.name + "'", to);
    };
    if (!choice.loader.empty()) {
        const auto loader = choice.loader == boot_loader_title ? 0 : heap::parse_address(choice.loader);
        if (!loader) throw UsageError("--loader takes an address such as 0x7f3a10, or {}", boot_loader_title);
        if (!description.kind().is_jvm) throw Error("a Ruby dump has no loaders");
        narrow("of the loader " + choice.loader, [&](const heap::Class& type) { return type.loader == *loader; });
    }
    if (!choice.package.empty()) {
        narrow(fmt::format("in the package '{}'", choice.package), [&](const heap::Class& type) {
            return heap::package_name(type, description.runtime) == choice.package;
        });
    }
    return set;
}

heap::OriginFilter origin_filter(const ClassChoice& choice, const heap::Description& description) {
    heap::OriginFilter filter(choice.site, choice.generations);
    if (!filter.keeps_all()) heap::require_origins(description);
    return filter;
}

std::string number_of(uint64_t count, std::string_view noun) {
    const auto ending = count == 1 ? "" : noun.ends_with('s') ? "es" : "s";
    return fmt::format("{} {}{}", format_number(static_cast<double>(count)), noun, ending);
}

report::Cell signed_cell(report::Cell cell) {
    if (std::get<int64_t>(cell.value) > 0) cell.shown.insert(0, "+");
    return cell;
}

report::Cell value_cell(const heap::Values& values, const std::optional<heap::Value>& value) {
    if (!value) return {};
    if (value->is_null()) return {.shown = "null", .tone = report::Tone::muted};
    const heap::ObjectId id = values.target(value);
    report::Cell cell = literal_cell(values, *value, id);
    if (id != heap::none) cell.object = value->bits;
    return cell;
}

report::Cell content_cell(const heap::Values& values, heap::ObjectId id) {
    const heap::Graph& graph = values.graph();
    const bool has_literal = (values.is_string(graph.types[id]) && values.text(id)) || values.unboxed(id) ||
                             values.described_by(id) != heap::none;
    if (has_literal) return value_cell(values, heap::Value{heap::Type::reference, graph.addresses[id]});
    std::string preview = values.preview(id);
    return preview.empty() ? report::Cell{} : report::Cell{.value = std::move(preview), .object = graph.addresses[id]};
}

report::Cell site_cell(const heap::ruby::Record& record) {
    return record.file.empty() ? report::Cell{} : report::text(record.site());
}

report::Cell method_cell(const heap::ruby::Record& record) {
    return record.method.empty() ? report::Cell{} : report::text(heap::ruby::unescaped(record.method));
}

report::Cell generation_cell(const std::optional<uint64_t>& generation) {
    return generation ? report::Cell{static_cast<int64_t>(*generation), std::to_string(*generation)} : report::Cell{};
}

report::Table states_table(const heap::ClassTotals& totals) {
    report::Table table{.key = "states", .title = "By reachability", .columns = {{"state"}, {"objects"}, {"bytes"}}};
    for (size_t state = 0; state < heap::state_names.size(); ++state) {
        const heap::ObjectTotal amount = totals.by_state[state];
        if (amount.objects == 0) continue;
        table.rows.push_back({reachability_cell(static_cast<heap::State>(state)), report::count(amount.objects),
                              report::bytes(amount.bytes)});
    }
    return table;
}

std::string loader_title(const heap::Values& values, uint64_t address) {
    return address == 0 ? boot_loader_title : values.literal({heap::Type::reference, address});
}

report::Cell loader_cell(const heap::Values& values, uint64_t address) {
    const bool is_there = values.target(heap::Value{heap::Type::reference, address}) != heap::none;
    return {.value = loader_title(values, address), .object = is_there ? address : 0};
}

std::string without_dead_objects(const heap::Description& description) {
    std::string finding = "the dump has next to no dead objects, so it was probably taken after a full collection";
    if (description.is_ruby()) return finding;
    return finding + (description.core ? "; a core that is requested without `compact` keeps them"
                                       : "; `perfgap heap dump --all` and `jcmd PID GC.heap_dump -all` keep them");
}

}  // namespace perfgap::answers
