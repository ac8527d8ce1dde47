#include <fmt/core.h>

#include "report/page.h"
#include "report/render.h"

namespace perfgap::report {
namespace {

// The policy lets the browser run and load nothing but the one script and the one style.
constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<header>
<h1>{title}</h1>
{header}</header>
<main><noscript>The tables and figures need JavaScript.</noscript></main>
<script type="application/json" id="data">)";
constexpr std::string_view page_end = R"(</script>
<script>{script}</script>
</body>
</html>
)";

// Plain markup, so that the answer shows also where a CI server blocks scripts.
std::string header_of(const Document& document) {
    std::string out;
    for (const std::string& sentence : document.headline) {
        out += fmt::format("<p{}>{}</p>\n", out.empty() ? " class=\"answer\"" : "", escape_html(sentence));
    }
    for (const std::string& warning : document.warnings) {
        out += fmt::format("<p class=\"warning\"><b>Warning:</b> {}</p>\n", escape_html(warning));
    }
    std::string facts;
    for (const Fact& fact : document.summary) {
        if (fact.title.empty()) continue;
        facts += fmt::format("<div><dt>{}</dt><dd class=\"{}\">{}</dd></div>\n", escape_html(fact.title),
                             css_class(fact.cell.tone), escape_html(shown_text(fact.cell)));
    }
    return facts.empty() ? out : fmt::format("{}<dl>\n{}</dl>\n", out, facts);
}

}  // namespace

std::string_view css_class(Tone tone) {
    constexpr std::string_view names[] = {"", "good", "bad", "muted"};
    return names[static_cast<size_t>(tone)];
}

bool is_page(std::string_view content) {
    return content.starts_with("<!doctype html>") && content.find(R"(</noscript></main>
<script type="application/json" id="data">)") != std::string_view::npos;
}

std::string render_html(const Document& document, const TableViews& tables) {
    const std::string title = escape_html(document.title.empty() ? "perfgap" : document.title);
    const std::string header = header_of(document), data = page_data(tables, document.figures);
    std::string page = fmt::format(page_start, fmt::arg("title", title), fmt::arg("header", header),
                                   fmt::arg("script_hash", page_script.sha256), fmt::arg("style", page_style.text),
                                   fmt::arg("style_hash", page_style.sha256));
    // The data can be many megabytes, and is copied only once.
    const std::string end = fmt::format(page_end, fmt::arg("script", page_script.text));
    page.reserve(page.size() + data.size() + end.size());
    page.append(data).append(end);
    return page;
}

}  // namespace perfgap::report
