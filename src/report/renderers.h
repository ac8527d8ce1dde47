#pragma once

#include <string>
#include <vector>

#include "report/render.h"

// What the renderers share. Code outside this folder calls render().
namespace perfgap::report {

// The part of a table that one format shows.
struct TableView {
    const Table* table = nullptr;
    std::vector<size_t> columns;  // indexes into the table's columns
    size_t row_count = 0;         // the first rows
    size_t rows_left_out = 0;

    const Column& column(size_t index) const { return table->columns[columns[index]]; }
    const Cell& cell(size_t row, size_t index) const;  // blank where a row is too short
    bool is_numeric(size_t index) const;
};

using TableViews = std::vector<TableView>;

TableViews select_tables(const Document& document, Format format, const RenderOptions& options);

std::string shown_text(const Cell& cell);    // for people
std::string exact_text(const Value& value);  // for scripts, with every digit
const std::string& title_of(const Table& table);
const std::string& title_of(const Column& column);
std::string left_out_notice(const TableView& view);  // empty if all rows are shown
std::string escape_html(std::string_view text);

std::string render_text(const Document& document, const TableViews& tables, const RenderOptions& options);
std::string render_json(const Document& document, const TableViews& tables);
std::string render_csv(const TableViews& tables);
std::string render_markdown(const Document& document, const TableViews& tables, const RenderOptions& options);
std::string render_html(const Document& document, const TableViews& tables);

}  // namespace perfgap::report
