#pragma once

#include <optional>
#include <set>

#include "experiment/verdict.h"
#include "profile/attribution.h"

namespace perfgap::experiment {

struct Explanation {
    profile::Costs costs;
    profile::Attribution attribution;
    size_t launches_a = 0, launches_b = 0;
    stats::Estimate total_change;  // of CPU time per operation, measured without the profiler
};

// Empty unless both sides have a usable recording. What was wrong with any recording is added to `warnings`.
std::optional<Explanation> explain(const Experiment& experiment, const Pairing& pairing,
                                   std::set<std::string>& warnings);

}  // namespace perfgap::experiment
