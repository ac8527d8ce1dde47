#include "answers/heap/cells.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"

namespace perfgap::answers {
namespace {

constexpr size_t most_unasked_object_rows = 10'000;

// A string that many rows refer to would otherwise be copied whole for each.
constexpr uint64_t most_cell_characters = 10'000;

report::Value exact_value(const heap::Value& value) {
    if (value.type == heap::Type::boolean) return value.bits != 0;
    return value.is_real() ? report::Value(value.real()) : value.integer();
}

}  // namespace

report::Document heap_document(std::string title, const heap::Description& description) {
    report::Document document{.title = std::move(title), .warnings = description.warnings, .is_private = true};
    document.summary.push_back({"partial", description.partial ? "Partial" : "", report::flag(description.partial)});
    return document;
}

report::Cell address_cell(uint64_t address) { return {.value = heap::format_address(address), .object = address}; }

report::Cell object_address_cell(const heap::Graph& graph, heap::ObjectId id) {
    return id == heap::none ? report::Cell{} : address_cell(graph.addresses[id]);
}

report::Cell reachability_cell(heap::State state) {
    return report::text(std::string(heap::state_names[static_cast<size_t>(state)]),
                        heap::is_live(state) ? report::Tone::plain : report::Tone::muted);
}

heap::OriginFilter origin_filter(const ClassChoice& choice, const heap::Description& description) {
    heap::OriginFilter filter(choice.site, choice.generations);
    if (!filter.keeps_all()) heap::require_origins(description);
    return filter;
}

size_t object_rows_needed(const report::Table& table, const Presentation& presentation) {
    if (presentation.render.table && to_lower(*presentation.render.table) != table.key && !presentation.with_page)
        return 0;
    return std::min(presentation.rows_needed(table), presentation.render.limit ? SIZE_MAX : most_unasked_object_rows);
}

void add_object_table(report::Document& document, report::Table table, uint64_t total,
                      const Presentation& presentation) {
    table.rows_not_built = total - std::min<uint64_t>(total, table.rows.size());
    if (table.rows_not_built > 0 && !presentation.render.limit && table.rows.size() == most_unasked_object_rows) {
        document.warnings.push_back(fmt::format("the table '{}' has the first {} of {}; --limit 0 gives all", table.key,
                                                format_number(most_unasked_object_rows), number_of(total, "row")));
    }
    document.tables.push_back(std::move(table));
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
    std::string shown = values.literal(*value);
    const heap::ObjectId id = values.target(value);
    if (const auto text =
            id != heap::none && values.is_string(values.graph().types[id]) ? values.text(id) : std::nullopt)
        return {text->utf8(most_cell_characters), std::move(shown)};
    const heap::Value plain = values.unboxed(id).value_or(*value);
    if (plain.type == heap::Type::character) return {shown.substr(1, shown.size() - 2), shown};
    if (plain.type == heap::Type::reference || !std::isfinite(plain.real())) return report::text(std::move(shown));
    return {exact_value(plain), std::move(shown)};
}

report::Cell content_cell(const heap::Values& values, heap::ObjectId id) {
    const heap::Graph& graph = values.graph();
    const bool has_literal = (values.is_string(graph.types[id]) && values.text(id)) || values.unboxed(id) ||
                             values.described_by(id) != heap::none;
    if (has_literal) return value_cell(values, heap::Value{heap::Type::reference, graph.addresses[id]});
    std::string preview = values.preview(id);
    return preview.empty() ? report::Cell{} : report::text(std::move(preview));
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

std::string without_dead_objects(const heap::Description& description) {
    std::string finding = "the dump has next to no dead objects, so it was probably taken after a full collection";
    if (description.is_ruby()) return finding;
    return finding + (description.core ? "; a core that is requested without `compact` keeps them"
                                       : "; `perfgap heap dump --all` and `jcmd PID GC.heap_dump -all` keep them");
}

}  // namespace perfgap::answers
