#pragma once

#include "experiment/results/measurements.h"

namespace perfgap::experiment {

using Directions = std::map<std::string, bool>;  // whether higher is better, by lower-case metric

// The primary metric is the named one, the tool's own score, or else the likeliest. Throws a UsageError where that or
// its direction would be a guess.
void mark_primary_and_directions(std::vector<Series>& all_series, const std::optional<std::string>& named,
                                 const Directions& higher_is_better, bool has_gate);

}  // namespace perfgap::experiment
