#include "answers/presentation.h"

namespace perfgap::answers {

size_t Presentation::rows_needed(const report::Table& table) const {
    return report::row_limit(table, with_page ? report::Format::html : format, render);
}

}  // namespace perfgap::answers
