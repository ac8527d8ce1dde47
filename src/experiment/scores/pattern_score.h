#pragma once

#include <optional>
#include <string>

#include "experiment/experiment.h"
#include "experiment/plan.h"

namespace perfgap::experiment {

struct PatternScore {
    Benchmark kind;
    double value = 0;  // times, rates and sizes in their base units, as a program may print "900 ms" and then "1.2 s"
};

// The number at the last match of the plan's `score_pattern`. Empty if there is none.
std::optional<PatternScore> find_pattern_score(const Plan& plan, const std::string& output);

}  // namespace perfgap::experiment
