#include <algorithm>

#include "report/json_writer.h"
#include "report/renderers.h"

namespace perfgap::report {
namespace {

constexpr int64_t schema_version = 1;

// Only for the tables whose count is not zero.
void write_row_counts(JsonWriter& json, std::string_view key, const TableViews& tables,
                      size_t (*count_of)(const TableView&)) {
    if (std::ranges::none_of(tables, count_of)) return;
    json.key(key).open('{');
    for (const TableView& view : tables) {
        if (count_of(view) > 0) json.key(view.table->key).value(static_cast<int64_t>(count_of(view)));
    }
    json.close('}');
}

void write_summary(JsonWriter& json, const Document& document, const TableViews& tables) {
    std::vector<std::string> sentences = document.headline;
    for (const Finding& finding : document.findings) {
        sentences.push_back(finding.heading() + ".");
        for (const std::string& reason : finding.reasons) sentences.back() += " " + reason;
    }
    std::ranges::copy(document.closing, std::back_inserter(sentences));
    json.open('{').key("headline").array(sentences, [&](const auto& sentence) { json.string(sentence); });
    for (const Fact& fact : document.summary) {
        if (!fact.key.empty()) json.key(fact.key).value(fact.cell.value);
    }
    write_row_counts(json, "rows_skipped", tables, [](const TableView& view) { return view.table->rows_skipped; });
    write_row_counts(json, "rows_left_out", tables, [](const TableView& view) { return view.rows_left_out; });
    json.close('}');
}

void write_rows(JsonWriter& json, const TableView& view) {
    json.open('[');
    for (size_t row = 0; row < view.row_count; ++row) {
        json.new_line().open('{');
        for (size_t i = 0; i < view.columns.size(); ++i) json.key(view.column(i).key).value(view.cell(row, i).value);
        json.close('}');
    }
    json.close(']');
}

}  // namespace

std::string render_json(const Document& document, const TableViews& tables) {
    JsonWriter json;
    json.open('{').key("schema").value(schema_version).new_line().key("summary");
    write_summary(json, document, tables);
    json.new_line().key("tables").open('{');
    for (const TableView& view : tables) write_rows(json.new_line().key(view.table->key), view);
    json.close('}').new_line().key("warnings");
    json.array(document.warnings, [&](const auto& warning) { json.string(warning); });
    return json.close('}').finish() + '\n';
}

}  // namespace perfgap::report
