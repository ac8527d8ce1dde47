#pragma once

#include "experiment/results/measurements.h"

namespace perfgap::experiment {

// A table with one row per launch and one column per metric, or one number per line.
void read_csv(std::string_view text, const std::string& file, const ReadOptions& options, Measurements& into);

}  // namespace perfgap::experiment
