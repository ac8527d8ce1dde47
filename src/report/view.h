#pragma once

#include <string>

#include "report/render.h"

// The page of `perfgap open`, which draws one document after another.
namespace perfgap::report {

std::string explorer_page();

// As the JSON that web/src/explorer/server.ts describes. `command` gives the same answer in a terminal.
std::string render_view(const Document& document, const RenderOptions& options, std::string_view command);

}  // namespace perfgap::report
