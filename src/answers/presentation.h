#pragma once

#include "report/render.h"

// An answer is a function from a typed request to a report::Document. It never prints.
namespace perfgap::answers {

// How the document will be shown, so that an answer need build no more than that.
struct Presentation {
    report::Format format = report::Format::text;
    report::RenderOptions render;
    bool with_page = false;  // only a page shows figures

    bool is_explored = false;  // the page asks again when its reader chooses other samples

    size_t rows_needed(const report::Table& table) const;
};

}  // namespace perfgap::answers
