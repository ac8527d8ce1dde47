#include "experiment/results/csv.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "experiment/results/csv_columns.h"

namespace perfgap::experiment {
namespace {

using csv::Layout;
using csv::Row;

bool has_number(const Row& row) { return std::ranges::any_of(row.cells, csv::is_number); }

size_t filled_cells(const Row& row) { return row.cells.size() - std::ranges::count(row.cells, ""); }

bool is_summary(const Row& row) {
    static const RE2 label(
        R"((?i)(grand |sub)?(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|s\.?d\.?|st(d\.? ?)?dev):?)");
    const auto first = std::ranges::find_if_not(row.cells, &std::string::empty);
    return RE2::FullMatch(*first, label);
}

// The header is the fullest row of words above the numbers. Other rows of words are titles, units and notes.
Layout lay_out(std::vector<Row> rows, const std::string& file) {
    std::map<size_t, size_t> rows_by_width;
    for (const Row& row : rows) rows_by_width[row.cells.size()] += has_number(row) ? 1 : 0;
    const auto usual = std::ranges::max_element(rows_by_width, {},
                                                [](const auto& entry) { return std::pair(entry.second, entry.first); });
    if (usual == rows_by_width.end() || usual->second == 0) {
        throw Error("{} has no numbers; expected a table with one row per launch, or one number per line", file);
    }
    const auto is_data = [&](const Row& row) {
        return has_number(row) && (row.cells.size() >= usual->first || csv::is_number(row.cells[0]));
    };
    const auto first_data = std::ranges::find_if(rows, is_data);
    auto header = rows.end();
    for (auto row = rows.begin(); row != first_data; ++row) {
        const bool fits =
            usual->first == 1 ? row->cells.size() == 1 : row->cells.size() >= usual->first - 1 && row->cells.size() > 1;
        if (fits && (header == rows.end() || filled_cells(*row) > filled_cells(*header) || usual->first == 1))
            header = row;
    }
    Layout layout;
    if (header != rows.end()) layout.header = header->cells;
    for (auto row = rows.begin(); row != rows.end(); ++row) {
        if (row == header || row->cells == layout.header) continue;
        const bool is_note =
            row->cells[0].starts_with('#') || (!has_number(*row) && filled_cells(*row) == 1 && usual->first > 1);
        if (row < first_data || is_note || is_summary(*row)) {
            layout.skipped_lines.push_back(row->line);
        } else {
            layout.launches.push_back(std::move(*row));
        }
    }
    return layout;
}

// In a single column, decimal commas look like separators.
void rejoin_decimal_commas(Layout& layout, const std::vector<Row>& rows, const ReadOptions& options,
                           const std::string& file) {
    const auto joined = [](const Row& row) { return fmt::format("{}", fmt::join(row.cells, ",")); };
    const auto is_one_number = [&](const Row& row) { return csv::is_number(joined(row)); };
    if (!layout.header.empty() || layout.launches.empty() || !std::ranges::all_of(layout.launches, is_one_number))
        return;
    const auto first = std::ranges::find(rows, layout.launches.front().line, &Row::line);
    if (first != rows.begin()) {
        layout.header = {joined(*std::prev(first))};
        std::erase(layout.skipped_lines, std::prev(first)->line);
    } else if (!options.decimal_mark) {
        throw Error("{}, line {}: '{}' could be one number or two; add a header row, or say --decimal comma", file,
                    first->line, joined(*first));
    }
    for (Row& row : layout.launches) row.cells = {joined(row)};
}

void refuse_summaries(const std::vector<std::string>& header, const std::string& file) {
    if (to_lower(fmt::format("{}", fmt::join(header, ","))).starts_with("command,mean,stddev")) {
        throw Error("{} is hyperfine's summary, which has no single runs; use its --export-json", file);
    }
}

}  // namespace

void read_csv(std::string_view text, const std::string& file, const ReadOptions& options, Measurements& into) {
    const csv::Sheet sheet = csv::split_sheet(text, file);
    Layout layout = lay_out(sheet.rows, file);
    if (sheet.separator == ',') rejoin_decimal_commas(layout, sheet.rows, options, file);
    refuse_summaries(layout.header, file);
    const size_t width = std::max<size_t>(layout.header.size(), 1);
    for (const Row& row : layout.launches) {
        if (row.cells.size() <= width) continue;
        throw Error("{}, line {} has {} cells, but {}", file, row.line, row.cells.size(),
                    layout.header.empty() ? "no header row names them" : fmt::format("the header has {}", width));
    }
    const DecimalMark mark =
        options.decimal_mark ? *options.decimal_mark : csv::find_decimal_mark(layout.launches, sheet.separator, file);
    csv::read_columns(layout, mark, file, into);
    if (!layout.skipped_lines.empty()) {
        into.warnings.push_back(fmt::format("{}: {} title, note or summary lines were skipped; the first is line {}",
                                            file, layout.skipped_lines.size(), layout.skipped_lines.front()));
    }
}

}  // namespace perfgap::experiment
