#pragma once

#include <optional>

#include "experiment/experiment.h"

namespace perfgap::experiment {

// Where the primary metric stands, for the comparison whose interval is widest. Changes are fractions.
struct Standing {
    double change = 0, low = 0, high = 0;
    // Blocks in all that would bring the interval's half-width to `precision`. The precision is reached when this is
    // no more than the blocks that were run.
    int blocks_for_precision = 0;
};

// Empty while there are too few blocks for an interval.
std::optional<Standing> current_standing(const Experiment& experiment, double precision);

}  // namespace perfgap::experiment
