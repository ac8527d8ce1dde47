#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "report/fit.h"
#include "report/renderers.h"

namespace perfgap::report {
namespace {

constexpr size_t gutter = 2;
constexpr size_t narrowest_name = 24;
constexpr std::string_view bold = "1", faint = "2";

std::string_view style_of(Tone tone) {
    if (tone == Tone::good) return "32";
    if (tone == Tone::bad) return "31";
    return tone == Tone::muted ? faint : "";
}

struct TextColumn {
    size_t index = 0;
    size_t width = 0;
    bool numeric = false;

    size_t least_width() const { return numeric ? width : std::min(width, narrowest_name); }
};

using Panel = std::vector<TextColumn>;

Panel measure(const TableView& view) {
    Panel columns;
    for (size_t i = 0; i < view.columns.size(); ++i) {
        size_t width = display_width(printable(title_of(view.column(i))));
        for (size_t row = 0; row < view.row_count; ++row) {
            width = std::max(width, display_width(printable(shown_text(view.cell(row, i)))));
        }
        columns.push_back({i, width, view.is_numeric(i)});
    }
    return columns;
}

// Numbers are never cut. Columns that cannot fit go on in another panel, which repeats the first column.
std::vector<Panel> split_into_panels(const Panel& columns, size_t width) {
    std::vector<Panel> panels(1);
    size_t used = 0;
    for (const TextColumn& column : columns) {
        if (panels.back().size() > 1 && used + column.least_width() > width) {
            panels.push_back({columns.front()});
            used = columns.front().least_width() + gutter;
        }
        panels.back().push_back(column);
        used += column.least_width() + gutter;
    }
    return panels;
}

// Narrows the widest columns of text first.
void squeeze(Panel& panel, size_t width) {
    const auto width_with = [&](size_t cap) {
        return std::accumulate(panel.begin(), panel.end(), size_t{0}, [&](size_t sum, const TextColumn& column) {
            return sum + (column.numeric ? column.width : std::min(column.width, cap)) + gutter;
        });
    };
    size_t cap = width;
    while (cap > narrowest_name && width_with(cap) > width + gutter) --cap;
    for (TextColumn& column : panel) {
        if (!column.numeric) column.width = std::min(column.width, cap);
    }
}

class TextWriter {
public:
    explicit TextWriter(const RenderOptions& options) : options_(options) {}

    void begin_block() {
        if (!out_.empty()) out_ += '\n';
    }

    // The first line goes on from what the present one has, and the others are indented.
    void paragraph(std::string_view text, std::string_view style = "", size_t indent = 0) {
        const std::string safe = printable(text);
        for (const std::string_view line : wrap(safe, options_.width - std::min(options_.width, indent))) {
            if (out_.ends_with('\n')) out_.append(indent, ' ');
            styled(line, style);
            end_line();
        }
    }

    void findings(const std::vector<Finding>& findings) {
        if (findings.empty()) return;
        begin_block();
        size_t share_width = 0;
        for (const Finding& finding : findings) share_width = std::max(share_width, display_width(finding.share));
        const size_t indent = share_width + gutter;
        for (const Finding& finding : findings) {
            if (share_width > 0) field(finding.share, bold, {.width = share_width, .numeric = true});
            paragraph(finding.amount + (finding.amount.empty() ? "" : "  ") + finding.title, style_of(finding.tone),
                      share_width > 0 ? indent : 0);
            for (const std::string& reason : finding.reasons) paragraph(reason, "", indent);
            for (const std::string& line : finding.diff) {
                out_.append(indent + gutter, ' ');
                styled(printable(line), faint);
                end_line();
            }
        }
    }

    void facts(const std::vector<Fact>& summary) {
        size_t title_width = 0;
        for (const Fact& fact : summary) title_width = std::max(title_width, display_width(printable(fact.title)));
        if (title_width == 0) return;
        begin_block();
        const size_t indent = title_width + gutter;
        for (const Fact& fact : summary) {
            if (fact.title.empty()) continue;
            field(fact.title, faint, {.width = title_width});
            paragraph(shown_text(fact.cell), style_of(fact.cell.tone), indent);
        }
    }

    void table(const TableView& view) {
        begin_block();
        paragraph(title_of(*view.table), bold);
        const Panel columns = measure(view);
        const size_t width = options_.width;
        std::vector<Panel> panels = width == 0 ? std::vector<Panel>{columns} : split_into_panels(columns, width);
        for (Panel& panel : panels) {
            if (&panel != &panels.front()) begin_block();
            if (width != 0) squeeze(panel, width);
            rows(view, panel);
        }
        if (const std::string notice = left_out_notice(view); !notice.empty()) paragraph(notice, faint);
        if (!view.table->note.empty()) paragraph(view.table->note, faint);
    }

    std::string finish() { return std::move(out_); }

private:
    void rows(const TableView& view, const Panel& panel) {
        for (const TextColumn& column : panel) field(title_of(view.column(column.index)), faint, column);
        end_line();
        for (size_t row = 0; row < view.row_count; ++row) {
            for (const TextColumn& column : panel) {
                const Cell& cell = view.cell(row, column.index);
                field(shown_text(cell), style_of(cell.tone), column);
            }
            end_line();
        }
    }

    void field(std::string_view text, std::string_view style, const TextColumn& column) {
        const std::string fitted = shorten(printable(text), column.width);
        const size_t padding = column.width - std::min(column.width, display_width(fitted));
        out_.append(column.numeric ? padding : 0, ' ');
        styled(fitted, style);
        out_.append((column.numeric ? 0 : padding) + gutter, ' ');
    }

    void styled(std::string_view text, std::string_view style) {
        if (options_.color && !style.empty() && !text.empty()) {
            out_ += fmt::format("\x1b[{}m{}\x1b[0m", style, text);
        } else {
            out_ += text;
        }
    }

    void end_line() {
        while (out_.ends_with(' ')) out_.pop_back();
        out_ += '\n';
    }

    const RenderOptions& options_;
    std::string out_;
};

}  // namespace

std::string render_text(const Document& document, const TableViews& tables, const RenderOptions& options) {
    TextWriter writer(options);
    if (options.table) {
        writer.table(tables.front());
        return writer.finish();
    }
    if (document.headline.empty() && !document.title.empty()) writer.paragraph(document.title, bold);
    for (const std::string& sentence : document.headline) {
        writer.paragraph(sentence, &sentence == &document.headline.front() ? bold : "");
    }
    writer.findings(document.findings);
    if (!document.findings.empty() && !document.closing.empty()) writer.begin_block();
    for (const std::string& sentence : document.closing) writer.paragraph(sentence);
    writer.facts(document.summary);
    std::string details;
    for (const TableView& view : tables) {
        if (view.table->detail) {
            details += (details.empty() ? "" : ", ") + view.table->key;
        } else {
            writer.table(view);
        }
    }
    if (!details.empty()) {
        writer.begin_block();
        writer.paragraph(fmt::format("More with --table NAME: {}.", details), faint);
    }
    return writer.finish();
}

}  // namespace perfgap::report
