#pragma once

#include <optional>

#include "experiment/results/measurements.h"

namespace perfgap::experiment {

// What the iterations within launches show. Deviations are fractions of the mean, and NaN where there are too few.
struct IterationSpread {
    size_t launches = 0, iterations = 0;
    double between = stats::not_a_number;  // of launches' own levels, without what iteration noise adds to their means
    double within = stats::not_a_number;
    // How much faster the last third of the measured iterations is than the first, if that is beyond doubt.
    std::optional<double> still_warming;
};

IterationSpread spread_of(const Measurement& measurement);

}  // namespace perfgap::experiment
