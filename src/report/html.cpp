#include <fmt/core.h>
#include <re2/re2.h>

#include "report/page.h"
#include "report/render.h"

namespace perfgap::report {
namespace {

constexpr std::string_view page_start = R"(<header>
<h1>{title}</h1>
{header}</header>
<main><noscript>The tables and figures need JavaScript.</noscript></main>
<script type="application/json" id="data">)";
constexpr std::string_view page_end = R"(</script>
<script>{script}</script>
</body>
</html>
)";

// Commands stand between backticks. One within a name, as in Ruby's Kernel#`, opens nothing.
std::string sentence_markup(std::string_view sentence) {
    static const RE2 command(R"((^|[ (])`([^` ][^`]*)`)");
    std::string out = escape_html(sentence);
    RE2::GlobalReplace(&out, command, R"(\1<code>\2</code>)");
    return out;
}

std::string source_markup(const Finding::Source& source) {
    std::string out;
    uint32_t number = source.first_line;
    for (const std::string& line : source.lines) {
        const std::string text = fmt::format("{:5}  {}", number, escape_html(line));
        out += (number++ == source.marked_line ? "<mark>" + text + "</mark>" : text) + "\n";
    }
    return out.empty() ? "" : fmt::format("<details><summary>Source</summary><pre>{}</pre></details>\n", out);
}

std::string escape_lines(const std::vector<std::string>& lines) {
    std::string out;
    for (const std::string& line : lines) out += escape_html(line) + '\n';
    return out;
}

// The script makes a link to the flame graph of each `data-symbol`.
std::string findings_markup(const std::vector<Finding>& findings) {
    std::string out;
    for (const Finding& finding : findings) {
        out += fmt::format("<li data-symbol=\"{}\"><b>{}</b>\n<div><p class=\"{}\">{}</p>\n",
                           escape_html(finding.symbol), escape_html(finding.share), css_class(finding.tone),
                           escape_html(finding.amount + (finding.amount.empty() ? "" : " \u00b7 ") + finding.title));
        for (const std::string& reason : finding.reasons) out += fmt::format("<p>{}</p>\n", sentence_markup(reason));
        if (!finding.diff.empty()) out += fmt::format("<pre>{}</pre>\n", escape_lines(finding.diff));
        out += source_markup(finding.source) + "</div></li>\n";
    }
    return out.empty() ? "" : fmt::format("<ol class=\"findings\">\n{}</ol>\n", out);
}

std::string facts_markup(const std::vector<Fact>& facts) {
    std::string out;
    for (const Fact& fact : facts) {
        if (fact.title.empty()) continue;
        out += fmt::format("<div><dt>{}</dt><dd class=\"{}\">{}</dd></div>\n", escape_html(fact.title),
                           css_class(fact.cell.tone), escape_html(shown_text(fact.cell)));
    }
    return out.empty() ? "" : fmt::format("<dl>\n{}</dl>\n", out);
}

// Plain markup, so that the answer shows also where a CI server blocks scripts.
std::string header_of(const Document& document) {
    std::string out;
    for (const std::string& sentence : document.headline) {
        out += fmt::format("<p{}>{}</p>\n", out.empty() ? " class=\"answer\"" : "", sentence_markup(sentence));
    }
    out += findings_markup(document.findings);
    for (const std::string& sentence : document.closing) out += fmt::format("<p>{}</p>\n", sentence_markup(sentence));
    for (const std::string& warning : warnings_said_once(document)) {
        out += fmt::format("<p class=\"warning\"><b>Warning:</b> {}</p>\n", sentence_markup(warning));
    }
    return facts_markup(document.sides) + out + facts_markup(document.summary);
}

}  // namespace

std::string_view css_class(Tone tone) {
    constexpr std::string_view names[] = {"", "good", "bad", "muted"};
    return names[static_cast<size_t>(tone)];
}

// The policy lets the browser run and load nothing but the one script and the one style.
std::string up_to_body(std::string_view title, const Asset& script, const Asset& style, std::string_view also_allowed) {
    return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; {}img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{}</title>
<style>{}</style>
</head>
<body>
)",
                       script.sha256, style.sha256, also_allowed, title, style.text);
}

bool is_page(std::string_view content) {
    return content.starts_with("<!doctype html>") && content.find(R"(</noscript></main>
<script type="application/json" id="data">)") != std::string_view::npos;
}

std::string render_html(const Document& document, const TableViews& tables) {
    const std::string title = escape_html(document.title.empty() ? "perfgap" : document.title);
    const std::string header = header_of(document);
    std::string page = up_to_body(title, page_script, page_style, "") +
                       fmt::format(page_start, fmt::arg("title", title), fmt::arg("header", header));
    // The data can be many megabytes, and is not copied.
    JsonWriter json(std::move(page));
    write_tables_and_figures(json.open('{'), tables, document.figures, Links::without);
    return json.close('}').finish() + fmt::format(page_end, fmt::arg("script", page_script.text));
}

}  // namespace perfgap::report
