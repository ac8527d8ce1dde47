#include "experiment/results/csv_cells.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace perfgap::experiment::csv {
namespace {

constexpr size_t most_title_lines = 50;

// Takes one row off `text`. A quoted cell may hold separators and line ends. False if a quote is never closed.
bool take_row(std::string_view& text, char separator, size_t& line, std::vector<std::string>& cells) {
    size_t count = 1;
    const auto begin_cell = [&] {
        if (cells.size() < count) cells.emplace_back();
        cells[count - 1].clear();
    };
    begin_cell();
    bool quoted = false;
    size_t at = 0;
    for (; at < text.size() && (quoted || (text[at] != '\n' && text[at] != '\r')); ++at) {
        const char c = text[at];
        std::string& cell = cells[count - 1];
        if (c == '"' && quoted && text.substr(at, 2) == "\"\"") {
            cell += text[++at];
        } else if (c == '"' && (quoted || trim(cell).empty())) {
            quoted = !quoted;
        } else if (c == separator && !quoted) {
            count += separator != ' ' || !cell.empty() ? 1 : 0;
            begin_cell();
        } else {
            cell += c;
            line += c == '\n' ? 1 : 0;
        }
    }
    text.remove_prefix(std::min(text.size(), at + (text.substr(at, 2) == "\r\n" ? 2 : 1)));
    cells.resize(count);
    for (std::string& cell : cells) {
        if (const std::string_view kept = trim(cell); kept.size() != cell.size()) cell = std::string(kept);
    }
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    return !quoted;
}

const std::string* summary_label(const Row& row) {
    static const RE2 label(
        R"((?i)(grand |sub)?(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|s\.?d\.?|st(d\.? ?)?dev):?)");
    const std::string& first = *std::ranges::find_if_not(row.cells, &std::string::empty);
    return std::isalpha(static_cast<unsigned char>(first[0])) != 0 && RE2::FullMatch(first, label) ? &first : nullptr;
}

// Until `visit` returns false.
template <typename Visit>
void visit_rows(const Sheet& sheet, Visit visit) {
    Row row;
    std::string_view rest = sheet.text;
    for (size_t line = 1; !rest.empty(); ++line) {
        row.line = line;
        if (!take_row(rest, sheet.separator, line, row.cells))
            throw Error("{}, line {}: a quotation mark is never closed", sheet.file, row.line);
        if (!row.cells.empty() && !visit(row)) return;
    }
}

// A separator is right if most lines with a digit fall into several cells, of which one is a number.
bool separates(std::string_view text, char separator) {
    constexpr int lines_to_look_at = 200;
    int with_digits = 0, separated = 0;
    for (size_t line = 0; !text.empty() && with_digits < lines_to_look_at;) {
        const std::string_view before = text;
        std::vector<std::string> cells;
        const bool is_whole = take_row(text, separator, line, cells);
        const std::string_view raw = trim(before.substr(0, before.size() - text.size()));
        if (!is_whole || raw.starts_with('#') || raw.find_first_of("0123456789") == std::string_view::npos) continue;
        ++with_digits;
        if (raw.find(separator) != std::string_view::npos && std::ranges::any_of(cells, is_number) && !is_number(raw))
            ++separated;
        // "12,5" is two cells only where some line, such as the header, says so; read_csv decides.
        if (separator == ',' && cells.size() > 1 && is_number(raw)) ++separated;
    }
    return separated > 0 && 2 * separated >= with_digits;
}

}  // namespace

Sheet::Sheet(std::string_view content, std::string name) : text(content), file(std::move(name)) {
    if (text.find('\0') != std::string_view::npos)
        throw Error("{} is not text, nor any kind of results that perfgap knows", file);
    constexpr std::string_view separators = "\t;|, ";
    const auto* found = std::ranges::find_if(separators, [&](char each) { return separates(text, each); });
    if (found != separators.end()) separator = *found;
    constexpr size_t most_kept = 10'000;
    visit_rows(*this, [this](const Row& row) {
        first_rows.push_back(row);
        return first_rows.size() < most_kept;
    });
    static const RE2 names_benchmarks("(?i)benchmark|test|case|scenario|workload|name|label"), total("(?i).*total.*");
    const auto is_such_header = [](const Row& row) { return RE2::FullMatch(row.cells[0], names_benchmarks); };
    if (std::ranges::none_of(first_rows | std::views::take(most_title_lines), is_such_header)) return;
    std::set<std::string> seen;
    for (const Row& row : first_rows) {
        const std::string* label = summary_label(row);
        if (label != nullptr && !RE2::FullMatch(*label, total) && !seen.insert(*label).second)
            names_of_benchmarks.insert(*label);
    }
}

bool Sheet::is_summary(const Row& row) const {
    const std::string* label = summary_label(row);
    return label != nullptr && !names_of_benchmarks.contains(*label);
}

void Sheet::for_each_row(const RowVisitor& visit) const {
    visit_rows(*this, [&](const Row& row) {
        visit(row);
        return true;
    });
}

const std::string& NamedRow::operator[](std::string_view column) const {
    const auto found = header.columns_.find(column);
    return row.at(found == header.columns_.end() ? row.cells.size() : found->second);
}

double NamedRow::number(std::string_view column) const {
    const std::string& cell = (*this)[column];
    const auto value = parse_cell(cell, cell.find(',') == std::string::npos ? DecimalMark::point : DecimalMark::comma);
    if (!value) throw Error("{}, line {}: '{:.80}' in the column {} is not a number", file, row.line, cell, column);
    return *value;
}

Header::Header(Row titles) : titles_(std::move(titles)) {
    for (size_t column = 0; column < titles_.cells.size(); ++column)
        columns_.emplace(metric_key(titles_.cells[column]), column);
}

void Header::for_each_row(const Sheet& sheet, const std::function<void(const NamedRow&)>& visit) const {
    sheet.for_each_row([&](const Row& row) {
        const bool is_note = row.cells.size() == 1 || row.cells[0].starts_with("# ") || sheet.is_summary(row);
        if (row.line > titles_.line && !is_note && row.cells != titles_.cells) visit({*this, row, sheet.file});
    });
}

std::optional<Header> find_header(const Sheet& sheet, std::initializer_list<const char*> columns) {
    for (const Row& row : sheet.first_rows | std::views::take(most_title_lines)) {
        Header header(row);
        if (std::ranges::all_of(columns, [&](const char* column) { return header.has(column); })) return header;
    }
    return std::nullopt;
}

std::optional<double> parse_cell(std::string_view cell, DecimalMark mark) {
    if (cell.starts_with('+')) cell.remove_prefix(1);
    if (cell.empty() || (mark == DecimalMark::comma && cell.find('.') != std::string_view::npos) ||
        !parse_number(cell)) {
        static const RE2 with_point(
            R"([-\x{2212}]?(\d+|[1-9]\d{0,2}([,' \x{a0}\x{202f}\x{2019}]\d{3})+)(\.\d*)?([eE][-+]?\d+)?)");
        static const RE2 with_comma(
            R"([-\x{2212}]?(\d+|[1-9]\d{0,2}([.' \x{a0}\x{202f}\x{2019}]\d{3})+)(,\d+)?([eE][-+]?\d+)?)");
        if (!RE2::FullMatch(re2::StringPiece(cell.data(), cell.size()),
                            mark == DecimalMark::point ? with_point : with_comma)) {
            return std::nullopt;
        }
        std::string plain = cell.starts_with("\u2212") ? "-" : "";
        for (const char c : cell) {
            if (c == (mark == DecimalMark::point ? '.' : ',')) plain += '.';
            if (std::string_view("0123456789eE+-").find(c) != std::string_view::npos) plain += c;
        }
        return parse_number(plain);
    }
    return parse_number(cell);
}

bool is_number(std::string_view cell) {
    return parse_cell(cell, DecimalMark::point) || parse_cell(cell, DecimalMark::comma);
}

double parse_ungrouped(std::string text) {
    std::ranges::replace(text, ',', '.');
    return parse_number(text).value_or(0);
}

double step_of(std::string_view number, DecimalMark mark) {
    const size_t exponent = std::min(number.find_first_of("eE"), number.size());
    const size_t point = number.find(mark == DecimalMark::point ? '.' : ',');
    const double decimals = point < exponent ? static_cast<double>(exponent - point - 1) : 0;
    const double power = exponent < number.size() ? parse_cell(number.substr(exponent + 1), mark).value_or(0) : 0;
    return std::pow(10, power - decimals);
}

double ungrouped_step_of(std::string_view number) {
    return step_of(number, number.find(',') == std::string_view::npos ? DecimalMark::point : DecimalMark::comma);
}

DecimalMark find_decimal_mark(const std::function<void(const RowVisitor&)>& for_each_row, const Sheet& sheet) {
    const char separator = sheet.separator;
    const std::string& file = sheet.file;
    std::optional<DecimalMark> mark;
    std::optional<std::pair<size_t, std::string>> ambiguous;
    for_each_row([&](const Row& row) {
        if (mark && row.line > sheet.first_rows.back().line) return;
        for (const std::string& cell : row.cells) {
            if (cell.find_first_of(".,") == std::string::npos) continue;
            const bool point = parse_cell(cell, DecimalMark::point).has_value();
            const bool comma = parse_cell(cell, DecimalMark::comma).has_value();
            // Without semicolons, which go with decimal commas, "1.234" is what it seems.
            if (point && comma && !ambiguous && (separator == ';' || cell.find(',') != std::string::npos))
                ambiguous = {row.line, cell};
            if (point == comma) continue;
            const DecimalMark shown = point ? DecimalMark::point : DecimalMark::comma;
            if (mark.value_or(shown) != shown) {
                throw Error("{}, line {}: '{}' has another decimal mark than the numbers before it", file, row.line,
                            cell);
            }
            mark = shown;
        }
    });
    if (!mark && ambiguous) {
        throw Error(
            "{}, line {}: '{}' could be a decimal or a number in thousands; say which with --decimal point or "
            "--decimal comma",
            file, ambiguous->first, ambiguous->second);
    }
    return mark.value_or(DecimalMark::point);
}

}  // namespace perfgap::experiment::csv
