#include "answers/heap/cells.h"
#include "heap/sql/database.h"

namespace perfgap::answers {

report::Document heap_sql(HeapDump& dump, const SqlRequest& request) {
    const heap::Graph& graph = dump.graph();
    const heap::Values& values = dump.values();
    report::Table table{.key = "rows", .title = "Rows", .default_limit = 100};
    heap::sql::Answer answer = heap::sql::run_query(values, request.statement, request.presentation.rows_needed(table));
    for (const std::string& name : answer.columns) table.columns.push_back({name});
    const auto cell_of = [](auto& datum) { return report::Cell{std::move(datum)}; };
    for (std::vector<heap::sql::Datum>& row : answer.rows) {
        std::vector<report::Cell>& cells = table.rows.emplace_back();
        for (heap::sql::Datum& datum : std::exchange(row, {})) cells.push_back(std::visit(cell_of, datum));
    }
    table.rows_not_built = answer.rows_left_out;
    const uint64_t rows = table.rows.size() + answer.rows_left_out;

    report::Document document = heap_document("heap sql", graph.description());
    document.headline = {number_of(rows, "row") + "."};
    document.summary.push_back({"rows", "", report::count(rows)});
    document.tables.push_back(std::move(table));
    return document;
}

}  // namespace perfgap::answers
