#pragma once

#include <string>
#include <string_view>

#include "report/json_writer.h"
#include "report/renderers.h"

// The parts of the HTML page.
namespace perfgap::report {

struct Asset {
    std::string_view text;
    std::string_view sha256;  // in base64
};

// Built from web/src.
extern const Asset page_script, page_style, explorer_script, explorer_style;

// The start of a page. The title is HTML, and `also_allowed` is a part of its security policy.
std::string up_to_body(std::string_view title, const Asset& script, const Asset& style, std::string_view also_allowed);

// With links, cells keep their values and objects, and rows also the columns that are for scripts.
enum class Links : bool { without, with };

// The members of the JSON object that web/src/data.ts describes.
void write_tables_and_figures(JsonWriter& json, const TableViews& tables, const std::vector<Figure>& figures,
                              Links links);
void write_linked_cell(JsonWriter& json, const Cell& cell);

std::string_view css_class(Tone tone);

}  // namespace perfgap::report
