#include "experiment/results/csv.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "experiment/results/csv_columns.h"

namespace perfgap::experiment {
namespace {

using csv::Row;
using csv::Table;

bool has_number(const Row& row) { return std::ranges::any_of(row.cells, csv::is_number); }

size_t filled_cells(const Row& row) { return row.cells.size() - std::ranges::count(row.cells, ""); }

// Tells the rows of launches from the header, which is the fullest row of words above them, and from titles and notes.
class RowSorter {
public:
    RowSorter(const csv::Sheet& sheet, const ReadOptions& options) : sheet_(sheet) {
        const std::vector<Row>& rows = sheet.first_rows;
        std::map<size_t, size_t> rows_by_width;
        for (const Row& row : rows) rows_by_width[row.cells.size()] += has_number(row) ? 1 : 0;
        const auto usual = std::ranges::max_element(
            rows_by_width, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
        if (usual == rows_by_width.end() || usual->second == 0) {
            throw Error("{} has no numbers; expected a table with one row per launch, or one number per line",
                        sheet.file);
        }
        width_ = usual->first;
        const auto first_data = std::ranges::find_if(rows, [this](const Row& row) {
            return (has_number(row) && (row.cells.size() >= width_ || csv::is_number(row.cells[0]))) ||
                   (row.cells.size() == 1 && row.cells[0].size() > 2 && row.cells[0][0] != '-' &&
                    csv::is_no_value(row.cells[0]));
        });
        first_line_ = first_data->line;
        for (auto row = rows.begin(); row != first_data; ++row) {
            const bool fits =
                width_ == 1 ? row->cells.size() == 1 : row->cells.size() >= std::max<size_t>(width_ - 1, 2);
            if (fits && (filled_cells(*row) > filled_cells(header) || width_ == 1)) header = *row;
        }
        if (sheet.separator == ',' && header.cells.empty()) find_decimal_commas(sheet, first_data, options);
    }

    Row header;

    bool is_header(const Row& row) const { return row.line == header.line || row.cells == header.cells; }

    bool is_launch(const Row& row) const {
        const bool is_note =
            row.cells[0].starts_with('#') || (width_ > 1 && filled_cells(row) == 1 && !has_number(row));
        return row.line >= first_line_ && !is_header(row) && !is_note && !sheet_.is_summary(row);
    }

    void visit_if_launch(const Row& row, const csv::RowVisitor& visit) const {
        if (is_launch(row)) is_one_column_ ? visit({row.line, {joined(row)}}) : visit(row);
    }

private:
    static std::string joined(const Row& row) { return fmt::format("{}", fmt::join(row.cells, ",")); }

    // In a single column, decimal commas look like separators.
    void find_decimal_commas(const csv::Sheet& sheet, std::vector<Row>::const_iterator first,
                             const ReadOptions& options) {
        is_one_column_ = std::ranges::all_of(
            sheet.first_rows, [this](const Row& row) { return !is_launch(row) || csv::is_number(joined(row)); });
        if (!is_one_column_) return;
        if (first != sheet.first_rows.begin()) {
            header = {std::prev(first)->line, {joined(*std::prev(first))}};
        } else if (!options.decimal_mark) {
            throw Error("{}, line {}: '{}' could be one number or two; add a header row, or say --decimal comma",
                        sheet.file, first->line, joined(*first));
        }
    }

    const csv::Sheet& sheet_;
    size_t width_ = 0, first_line_ = 0;
    bool is_one_column_ = false;
};

void refuse_summaries(const std::vector<std::string>& header, const std::string& file) {
    if (to_lower(fmt::format("{}", fmt::join(header, ","))).starts_with("command,mean,stddev")) {
        throw Error("{} is hyperfine's summary, which has no single runs; use its --export-json", file);
    }
}

}  // namespace

void read_csv(const csv::Sheet& sheet, const ReadOptions& options, Measurements& into) {
    const std::string& file = sheet.file;
    const RowSorter sorter(sheet, options);
    Table table{sorter.header.cells};
    refuse_summaries(table.header, file);
    for (const Row& row : sheet.first_rows)
        sorter.visit_if_launch(row, [&](const Row& launch) { table.launches.push_back(launch); });
    size_t skipped = 0, first_skipped = 0;
    table.for_each_launch = [&](const csv::RowVisitor& visit) {
        const size_t width = std::max<size_t>(table.header.size(), 1);
        skipped = 0;
        sheet.for_each_row([&](const Row& row) {
            if (!sorter.is_launch(row) && !sorter.is_header(row) && skipped++ == 0) first_skipped = row.line;
            sorter.visit_if_launch(row, [&](const Row& launch) {
                if (launch.cells.size() > width) {
                    throw Error(
                        "{}, line {} has {} cells, but {}", file, launch.line, launch.cells.size(),
                        table.header.empty() ? "no header row names them" : fmt::format("the header has {}", width));
                }
                visit(launch);
            });
        });
    };
    csv::read_columns(
        table, options.decimal_mark ? *options.decimal_mark : csv::find_decimal_mark(table.for_each_launch, sheet),
        file, into);
    if (skipped > 0) {
        into.warnings.push_back(fmt::format("{}: {} title, note or summary lines were skipped; the first is line {}",
                                            file, skipped, first_skipped));
    }
}

}  // namespace perfgap::experiment
