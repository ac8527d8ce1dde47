#include "report/render.h"

namespace perfgap::report {

std::string render(const Document& document, Format /*format*/, const RenderOptions& /*options*/) {
    return document.title;
}

}  // namespace perfgap::report
