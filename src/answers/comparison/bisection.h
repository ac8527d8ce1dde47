#pragma once

#include "answers/comparison/comparison.h"
#include "experiment/bisect/bisection.h"

namespace perfgap::answers {

// The commit, its verdict against its parent, and its causes.
Verdicts judge_bisection(const experiment::Bisection& bisection, const VerdictRequest& request);

}  // namespace perfgap::answers
