#include "report/view.h"

#include <fmt/core.h>

#include "base/text.h"
#include "report/page.h"

namespace perfgap::report {
namespace {

void write_lines(JsonWriter& json, std::string_view key, const std::vector<std::string>& lines) {
    json.key(key).array(lines, [&](const std::string& line) { json.string(printable(line)); });
}

void write_facts(JsonWriter& json, std::string_view key, const std::vector<Fact>& facts) {
    json.key(key).array(facts, [&](const Fact& fact) {
        json.open('{').key("key").string(fact.key).key("title").string(printable(fact.title));
        write_linked_cell(json.key("cell"), fact.cell);
        json.close('}');
    });
}

void write_finding(JsonWriter& json, const Finding& finding) {
    json.open('{').key("share").string(finding.share).key("amount").string(finding.amount);
    json.key("title").string(printable(finding.title)).key("tone").string(css_class(finding.tone));
    json.key("symbol").string(finding.symbol);
    write_lines(json, "reasons", finding.reasons);
    write_lines(json, "diff", finding.diff);
    write_lines(json, "source", finding.source.lines);
    json.key("firstLine").value(int64_t{finding.source.first_line});
    json.key("markedLine").value(int64_t{finding.source.marked_line}).close('}');
}

}  // namespace

std::string explorer_page() {
    return up_to_body("perfgap", explorer_script, explorer_style, "connect-src 'self'; ") +
           fmt::format("<noscript>This page needs JavaScript.</noscript>\n<script>{}</script>\n</body>\n</html>\n",
                       explorer_script.text);
}

std::string render_view(const Document& document, const RenderOptions& options, std::string_view command) {
    JsonWriter json;
    json.open('{').key("command").string(command);
    write_facts(json, "sides", document.sides);
    write_lines(json, "headline", document.headline);
    json.key("findings").array(document.findings, [&](const Finding& finding) { write_finding(json, finding); });
    write_lines(json, "closing", document.closing);
    write_lines(json, "warnings", document.warnings);
    write_facts(json, "summary", document.summary);
    write_tables_and_figures(json, select_tables(document, Format::html, options), document.figures, Links::with);
    return json.close('}').finish();
}

}  // namespace perfgap::report
