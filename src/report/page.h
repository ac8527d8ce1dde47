#pragma once

#include <string>
#include <string_view>

#include "report/renderers.h"

// The parts of the HTML page.
namespace perfgap::report {

struct Asset {
    std::string_view text;
    std::string_view sha256;  // in base64
};

// Built from web/src.
extern const Asset page_script, page_style;

// Appends the tables and figures, as the JSON that web/src/data.ts describes.
std::string with_page_data(std::string page, const TableViews& tables, const std::vector<Figure>& figures);

std::string_view css_class(Tone tone);

}  // namespace perfgap::report
