#include "answers/heap/cells.h"
#include "heap/sql/database.h"

namespace perfgap::answers {
namespace {

// Any expression can give an address, so the text alone must tell.
report::Cell datum_cell(const heap::Graph& graph, heap::sql::Datum datum) {
    report::Cell cell = std::visit([](auto& value) { return report::Cell{std::move(value)}; }, datum);
    const auto* text = std::get_if<std::string>(&cell.value);
    const auto address = text != nullptr && text->starts_with("0x") ? heap::parse_address(*text) : std::nullopt;
    if (address && graph.by_address.find(*address) != heap::none) cell.object = *address;
    return cell;
}

}  // namespace

report::Document heap_sql(HeapDump& dump, const SqlRequest& request) {
    const heap::Graph& graph = dump.graph();
    const heap::Values& values = dump.values();
    report::Table table{.key = "rows", .title = "Rows", .default_limit = 100};
    const heap::Window window = row_window(table, request);
    heap::sql::Answer answer = heap::sql::run_query(values, request.statement, window);
    for (const std::string& name : answer.columns) table.columns.push_back({name});
    for (std::vector<heap::sql::Datum>& row : answer.rows) {
        std::vector<report::Cell>& cells = table.rows.emplace_back();
        for (heap::sql::Datum& datum : std::exchange(row, {})) cells.push_back(datum_cell(graph, std::move(datum)));
    }
    count_other_rows(table, window, answer.count);

    report::Document document = heap_document("heap sql", graph.description());
    document.headline = {number_of(answer.count, "row") + "."};
    document.summary.push_back({"rows", "", report::count(answer.count)});
    document.tables.push_back(std::move(table));
    return document;
}

}  // namespace perfgap::answers
