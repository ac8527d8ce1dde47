#include "experiment/results/csv.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "experiment/results/csv_cells.h"

namespace perfgap::experiment {
namespace {

using csv::Row;

bool has_number(const Row& row) { return std::ranges::any_of(row.cells, csv::is_number); }

size_t filled_cells(const Row& row) { return row.cells.size() - std::ranges::count(row.cells, ""); }

const std::string& cell_at(const Row& row, size_t column) {
    static const std::string empty;
    return column < row.cells.size() ? row.cells[column] : empty;
}

bool is_summary(const Row& row) {
    static const RE2 label(
        R"((?i)(grand |sub)?(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|s\.?d\.?|st(d\.? ?)?dev):?)");
    const auto first = std::ranges::find_if_not(row.cells, &std::string::empty);
    return RE2::FullMatch(*first, label);
}

struct Layout {
    std::vector<std::string> header;  // empty if the file has none
    std::vector<Row> launches;
    std::vector<size_t> skipped_lines;
};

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

std::optional<size_t> benchmark_column(const Layout& layout) {
    static const RE2 certain("(?i)benchmark|test|case|scenario|workload"), possible("(?i)name|label");
    for (size_t column = 0; column < layout.header.size(); ++column) {
        if (RE2::FullMatch(layout.header[column], certain)) return column;
        if (!RE2::FullMatch(layout.header[column], possible)) continue;
        // Names that never repeat are those of the launches.
        std::set<std::string_view> names;
        for (const Row& row : layout.launches) names.insert(cell_at(row, column));
        if (names.size() > 1 && names.size() < layout.launches.size()) return column;
    }
    return std::nullopt;
}

bool is_metric(const Layout& layout, size_t column) {
    static const RE2 index(
        R"((?i)|#|n|no\.?|nr\.?|id|index|date|timestamp|seed|pid|unnamed: \d+|)"
        R"((run|launch|iter(ation)?|trial|fork|sample|block|round|rep(eat|etition)?)([ _]?(#|no\.?|id|number))?)");
    if (!layout.header.empty() && RE2::FullMatch(layout.header[column], index)) return false;
    // A column of "12 ms" is no label: it must be refused, not passed over.
    static const RE2 with_unit(R"([-+$]?\d[\d.,]* ?[\pL%/]{1,8})");
    return std::ranges::any_of(layout.launches, [&](const Row& row) {
        return csv::is_number(cell_at(row, column)) || RE2::FullMatch(cell_at(row, column), with_unit);
    });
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
    const std::optional<size_t> benchmarks = benchmark_column(layout);

    static const RE2 no_value("(?i)|-+|n/?a|#n/a|nan|null|none");
    std::set<std::string> metrics;
    size_t missing = 0;
    for (size_t column = 0; column < width; ++column) {
        if (column == benchmarks || !is_metric(layout, column)) continue;
        const std::string metric = layout.header.empty() ? "value" : layout.header[column];
        if (!metrics.insert(metric_key(metric)).second) throw Error("{} has two columns named '{}'", file, metric);
        MetricTraits traits = traits_of(to_lower(metric));
        traits.label = metric;
        traits.unit = Unit::number;  // a column named "wall" may hold any unit
        for (const Row& row : layout.launches) {
            const std::string& cell = cell_at(row, column);
            if (const auto value = csv::parse_cell(cell, mark)) {
                into.add({benchmarks ? cell_at(row, *benchmarks) : "", metric, traits, {*value}});
            } else if (RE2::FullMatch(cell, no_value)) {
                ++missing;
            } else {
                throw Error("{}, line {}: '{:.80}' in the column {} is not a number", file, row.line, cell, metric);
            }
        }
    }
    if (metrics.empty()) throw Error("{} has no column of measurements", file);
    if (missing > 0) into.warnings.push_back(fmt::format("{}: {} cells have no value", file, missing));
    if (!layout.skipped_lines.empty()) {
        into.warnings.push_back(fmt::format("{}: {} title, note or summary lines were skipped; the first is line {}",
                                            file, layout.skipped_lines.size(), layout.skipped_lines.front()));
    }
}

}  // namespace perfgap::experiment
