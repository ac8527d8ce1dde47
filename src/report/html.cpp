#include "report/renderers.h"

namespace perfgap::report {

std::string render_html(const Document& document, const TableViews& tables) {
    return "<!doctype html><pre>" + escape_html(render_json(document, tables)) + "</pre>\n";
}

}  // namespace perfgap::report
