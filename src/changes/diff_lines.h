#pragma once

#include "changes/comparison.h"

namespace perfgap::changes {

// Gives each changed or added method the few lines of `patch` that lie at its first changed line. The patch is git's,
// without context.
void add_diff_lines(CodeComparison& code, std::string_view patch);

}  // namespace perfgap::changes
