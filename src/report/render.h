#pragma once

#include <optional>
#include <string>

#include "report/document.h"

namespace perfgap::report {

enum class Format { text, json, csv, markdown, html };

struct RenderOptions {
    // Rows per table; 0 means all. Unset, text and Markdown use each table's default and the others give all rows.
    std::optional<size_t> limit;
    std::optional<std::string> table;  // the key of the only table to give; unset, CSV gives the first
    size_t width = 0;                  // columns of the terminal; 0 where text is not to be shortened
    bool color = false;
};

// How many rows of the table will be shown at most, for commands that build no more than that.
size_t row_limit(const Table& table, Format format, const RenderOptions& options);

// Throws a UsageError if `options.table` names no table.
std::string render(const Document& document, Format format, const RenderOptions& options);

// For people. What is said of several files, each time as "FILE: ...", is said once of them all.
std::vector<std::string> warnings_said_once(const Document& document);

// Whether this is a page that any version of perfgap has rendered.
bool is_page(std::string_view content);

}  // namespace perfgap::report
