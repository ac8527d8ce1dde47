#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "report/renderers.h"

// Backslashes do not stop GitHub from making links, mentions and emoji; only code spans do. So each word is either
// of a form known to mean nothing in Markdown, or goes into a code span.
namespace perfgap::report {
namespace {

bool is_plain_word(std::string_view word) {
    static const RE2 plain(R"re([("']*()re"
                           R"re(\pL[\pL\d]*(['/_-]\pL[\pL\d]*)*)re"                  // a word
                           R"re(|[-+±]?\d[\d,]*(\.\d+)?(e[-+]?\d+)?(%|\pL{0,3}))re"  // a number
                           R"re(|s\.d|e\.g|i\.e|[%/±×]|)[)"',.;:?!]*)re");
    return RE2::FullMatch(re2::StringPiece(word.data(), word.size()), plain);
}

std::string code_span(std::string_view text) {
    std::string inside(text);
    if (inside.find('`') == std::string::npos) return '`' + inside + '`';
    // Parsers limit the length of a fence, so the text is made to fit a short one.
    RE2::GlobalReplace(&inside, "``", R"(\\x60\\x60)");
    return "`` " + inside + " ``";
}

std::string code_element(std::string_view text) { return "<code>" + escape_html(text) + "</code>"; }

std::string prose(std::string_view original, std::string (*quote)(std::string_view) = code_span) {
    const std::string text = printable(trim(original));
    std::string out;
    for (const std::string_view word : split(text, ' ')) {
        if (!out.empty()) out += ' ';
        if (is_plain_word(word)) {
            out += word;
        } else {
            const size_t end = word.find_last_not_of(word.find('(') == std::string_view::npos ? ",.;:)" : ",.;:") + 1;
            out.append(quote(word.substr(0, end))).append(word.substr(end));
        }
    }
    static const RE2 list_marker(R"(^(\d+)([.)])( |$))");
    RE2::Replace(&out, list_marker, R"(\1\\\2\3)");
    return out;
}

std::string table_cell(std::string_view original, Tone tone = Tone::plain) {
    std::string text = printable(trim(original));
    if (!std::ranges::all_of(split(text, ' '), is_plain_word)) {
        // Parsers disagree on whether a backslash before an escaped bar ends the cell.
        static const RE2 backslash_before_bar(R"(\\\|)"), bar(R"(\|)");
        RE2::GlobalReplace(&text, backslash_before_bar, R"(\\x5c|)");
        RE2::GlobalReplace(&text, bar, R"(\\|)");
        text = code_span(text);
    }
    return (tone == Tone::good || tone == Tone::bad) && !text.empty() ? "**" + text + "**" : text;
}

void append_rows(std::string& out, const TableView& view) {
    const auto append_line = [&](const auto& field) {
        for (size_t i = 0; i < view.columns.size(); ++i) out += fmt::format("| {} ", field(i));
        out += "|\n";
    };
    append_line([&](size_t i) { return table_cell(title_of(view.column(i))); });
    append_line([&](size_t i) { return view.is_numeric(i) ? "---:" : ":---"; });
    for (size_t row = 0; row < view.row_count; ++row) {
        append_line([&](size_t i) { return table_cell(shown_text(view.cell(row, i)), view.cell(row, i).tone); });
    }
    out += '\n';
}

void append_table(std::string& out, const TableView& view, bool folded) {
    const std::string& title = title_of(*view.table);
    out += folded ? fmt::format("<details><summary>{}</summary>\n\n", prose(title, code_element))
                  : fmt::format("### {}\n\n", prose(title));
    append_rows(out, view);
    if (const std::string notice = left_out_notice(view); !notice.empty()) out += prose(notice) + "\n\n";
    if (!view.table->note.empty()) out += prose(view.table->note) + "\n\n";
    if (folded) out += "</details>\n\n";
}

void append_opening(std::string& out, const Document& document) {
    if (!document.title.empty()) out += fmt::format("## {}\n\n", prose(document.title));
    for (const std::string& sentence : document.headline) {
        const std::string_view emphasis = &sentence == &document.headline.front() ? "**" : "";
        out += fmt::format("{0}{1}{0}\n\n", emphasis, prose(sentence));
    }
    for (const Finding& finding : document.findings) {
        out += fmt::format("- **{}**\n", prose(finding.heading()));
        for (const std::string& reason : finding.reasons) out += fmt::format("  - {}\n", prose(reason));
        // Each line begins with its sign, so none can end the block.
        if (!finding.diff.empty()) out += "  ```diff\n";
        for (const std::string& line : finding.diff)
            out += fmt::format("  {}{}\n", line.starts_with('-') ? '-' : '+', printable(line.substr(!line.empty())));
        if (!finding.diff.empty()) out += "  ```\n";
    }
    if (!document.findings.empty()) out += '\n';
    for (const std::string& sentence : document.closing) out += prose(sentence) + "\n\n";
    for (const std::string& warning : warnings_said_once(document))
        out += fmt::format("> **Warning:** {}\n\n", prose(warning));
    const size_t before_facts = out.size();
    for (const Fact& fact : document.summary) {
        if (!fact.title.empty()) out += fmt::format("- {}: {}\n", prose(fact.title), prose(shown_text(fact.cell)));
    }
    if (out.size() > before_facts) out += '\n';
}

}  // namespace

std::string render_markdown(const Document& document, const TableViews& tables, const RenderOptions& options) {
    std::string out;
    if (!options.table) append_opening(out, document);
    std::string folded;
    size_t folded_tables = 0;
    for (const TableView& view : tables) {
        const bool is_folded = view.table->detail && !options.table;
        append_table(is_folded ? folded : out, view, is_folded);
        folded_tables += is_folded ? 1 : 0;
    }
    constexpr size_t few = 3;
    out += folded_tables > few ? "<details><summary>More tables</summary>\n\n" + folded + "</details>\n\n" : folded;
    if (out.ends_with("\n\n")) out.pop_back();
    return out;
}

}  // namespace perfgap::report
