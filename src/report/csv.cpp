#include "base/text.h"
#include "report/renderers.h"

namespace perfgap::report {
namespace {

void append_text(std::string& out, std::string_view original) {
    std::string text = printable(original, true);
    // A spreadsheet runs a cell that starts like this, unless an apostrophe marks it as text.
    if (trim(text).find_first_of("=+-@") == 0) text.insert(0, "'");
    // Semicolons too, since spreadsheets split at them in many countries.
    if (text.find_first_of(",;\"\n") == std::string::npos) {
        out += text;
        return;
    }
    out += '"';
    for (const char c : text) out.append(c == '"' ? 2 : 1, c);
    out += '"';
}

void append_value(std::string& out, const Value& value) {
    if (const auto* text = std::get_if<std::string>(&value)) {
        append_text(out, *text);
    } else {
        out += exact_text(value);
    }
}

}  // namespace

std::string render_csv(const TableViews& tables) {
    std::string out;
    if (tables.empty()) return out;
    const TableView& view = tables.front();
    const auto append_line = [&](const auto& append_field) {
        for (size_t i = 0; i < view.columns.size(); ++i) {
            if (i > 0) out += ',';
            append_field(i);
        }
        out += "\r\n";
    };
    append_line([&](size_t i) { append_text(out, view.column(i).key); });
    for (size_t row = 0; row < view.row_count; ++row) {
        append_line([&](size_t i) { append_value(out, view.cell(row, i).value); });
    }
    return out;
}

}  // namespace perfgap::report
