#include "report/render.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "report/renderers.h"

namespace perfgap::report {
namespace {

bool is_for_scripts(Format format) { return format == Format::json || format == Format::csv; }

bool is_blank(const Value& value) {
    const auto* real = std::get_if<double>(&value);
    return real != nullptr && !std::isfinite(*real);
}

TableView view_of(const Table& table, Format format, const RenderOptions& options) {
    TableView view{.table = &table};
    const Audience others = is_for_scripts(format) ? Audience::people : Audience::scripts;
    for (size_t i = 0; i < table.columns.size(); ++i) {
        if (table.columns[i].audience != others) view.columns.push_back(i);
    }
    view.row_count = std::min(table.rows.size(), row_limit(table, format, options));
    view.rows_left_out = table.rows.size() - view.row_count + table.rows_not_built;
    return view;
}

const Table& find_table(const Document& document, const std::string& key) {
    std::string keys;
    for (const Table& table : document.tables) {
        if (to_lower(table.key) == to_lower(key)) return table;
        keys += (keys.empty() ? "" : ", ") + table.key;
    }
    throw UsageError("--table: this report has no table '{}'; it has {}", key, keys.empty() ? "none" : keys);
}

}  // namespace

TableViews select_tables(const Document& document, Format format, const RenderOptions& options) {
    if (options.table) return {view_of(find_table(document, *options.table), format, options)};
    TableViews views;
    for (const Table& table : document.tables) {
        if (is_for_scripts(format) || !table.rows.empty() || table.rows_skipped > 0)
            views.push_back(view_of(table, format, options));
    }
    return views;
}

const Cell& TableView::cell(size_t row, size_t index) const {
    static const Cell blank;
    const std::vector<Cell>& cells = table->rows[row];
    return columns[index] < cells.size() ? cells[columns[index]] : blank;
}

bool TableView::is_numeric(size_t index) const {
    for (size_t row = 0; row < row_count; ++row) {
        const Cell& one = cell(row, index);
        if (std::holds_alternative<int64_t>(one.value) || std::holds_alternative<double>(one.value)) return true;
    }
    // An interval such as "-3.2 to 5.0" is text, but reads as numbers.
    if (column(index).audience != Audience::people) return false;
    bool any = false;
    for (size_t row = 0; row < row_count; ++row) {
        const std::string shown = shown_text(cell(row, index));
        if (shown.empty()) continue;
        if (shown.find_first_of("0123456789") > shown.find_first_not_of("+-([± ")) return false;
        any = true;
    }
    return any;
}

std::string exact_text(const Value& value) {
    if (const auto* string = std::get_if<std::string>(&value)) return *string;
    if (const auto* whole = std::get_if<int64_t>(&value)) return std::to_string(*whole);
    if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
    if (std::holds_alternative<std::monostate>(value) || is_blank(value)) return "";
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), std::get<double>(value)).ptr};
}

std::string shown_text(const Cell& cell) {
    if (is_blank(cell.value)) return "";
    if (!cell.shown.empty()) return cell.shown;
    const auto* real = std::get_if<double>(&cell.value);
    return real != nullptr ? format_number(*real) : exact_text(cell.value);
}

const std::string& title_of(const Table& table) { return table.title.empty() ? table.key : table.title; }
const std::string& title_of(const Column& column) { return column.title.empty() ? column.key : column.title; }

std::string left_out_notice(const TableView& view) {
    const auto rows = [](size_t count, std::string_view which) {
        return fmt::format("{} {}{}", format_number(static_cast<double>(count)), which, count == 1 ? "row" : "rows");
    };
    const size_t skipped = view.table->rows_skipped;
    std::string notice = skipped == 0 ? "" : rows(skipped, "") + " skipped.";
    if (view.rows_left_out == 0) return notice;
    if (skipped > 0) return notice + " " + rows(view.rows_left_out, "more ") + " left out.";
    return rows(view.rows_left_out, "more ") + " left out; --limit 0 shows all.";
}

std::string escape_html(std::string_view text) {
    std::string escaped;
    for (const char c : printable(text)) {
        if (std::string_view("<>&\"'").find(c) == std::string_view::npos) {
            escaped += c;
        } else {
            escaped += fmt::format("&#{};", static_cast<int>(c));
        }
    }
    return escaped;
}

size_t row_limit(const Table& table, Format format, const RenderOptions& options) {
    const bool cut_by_default = format == Format::text || format == Format::markdown;
    const size_t limit = options.limit.value_or(cut_by_default ? table.default_limit : 0);
    return limit == 0 ? SIZE_MAX : limit;
}

std::vector<std::string> warnings_said_once(const Document& document) {
    struct Said {
        std::string_view text;
        std::vector<std::string_view> files;
    };
    std::vector<Said> all;
    for (const std::string_view warning : document.warnings) {
        const size_t colon = warning.find(": ");
        const bool names_file = colon != std::string_view::npos && warning.find(' ') > colon;
        const std::string_view file = warning.substr(0, names_file ? colon : 0), text = warning.substr(file.size());
        auto said = std::ranges::find(all, text, &Said::text);
        if (said == all.end()) said = all.insert(said, {text, {}});
        if (std::ranges::count(said->files, file) == 0) said->files.push_back(file);
    }
    std::vector<std::string> warnings;
    for (const auto& [text, files] : all) {
        constexpr size_t most_named = 3;
        const auto named = std::span(files).first(std::min(files.size(), most_named));
        const std::string more =
            files.size() > most_named ? fmt::format(" and {} more", files.size() - most_named) : "";
        warnings.push_back(fmt::format("{}{}{}", fmt::join(named, ", "), more, text));
    }
    return warnings;
}

std::string render(const Document& document, Format format, const RenderOptions& options) {
    const TableViews tables = select_tables(document, format, options);
    switch (format) {
        case Format::json:
            return render_json(document, tables);
        case Format::csv:
            return render_csv(tables);
        case Format::markdown:
            return render_markdown(document, tables, options);
        case Format::html:
            return render_html(document, tables);
        case Format::text:
            break;
    }
    return render_text(document, tables, options);
}

}  // namespace perfgap::report
