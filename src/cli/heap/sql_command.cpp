#include "cli/heap/content_commands.h"
#include "heap/sql/database.h"

namespace perfgap::cli {
namespace {

struct SqlOptions {
    std::string dump, statement;
    OutputOptions output;
};

int run_sql(const SqlOptions& options) {
    const heap::Graph graph = open_heap(options.dump);
    const heap::Values values(graph);
    report::Table table{.key = "rows", .title = "Rows", .default_limit = 100};
    heap::sql::Answer answer = heap::sql::run_query(values, options.statement, rows_needed(table, options.output));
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
    emit(document, options.output);
    return 0;
}

}  // namespace

void add_heap_sql(Command& heap) {
    const auto options = std::make_shared<SqlOptions>();
    Command command = heap.subcommand("sql", "Query objects, fields, references and dominators with SQLite");
    command.argument("DUMP", options->dump, "A heap dump")
        .argument("STATEMENT", options->statement, "Such as 'SELECT * FROM objects ORDER BY retained DESC LIMIT 5'")
        .footer(heap::sql::describe_schema());
    add_output_options(command, options->output);
    command.action([options] { return run_sql(*options); });
}

}  // namespace perfgap::cli
