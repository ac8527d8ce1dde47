#pragma once

#include <span>

#include "stats/estimate.h"

namespace perfgap::stats {

// How far B lies from A. Each value given is one launch.
struct Change {
    double fraction = not_a_number;  // 0.04 where B is 4% above A; NaN where A is zero and B is not
    // The log of the ratio or, where some value is not positive, the difference.
    Estimate effect;
    bool logarithmic = true;
    double baseline = 0;  // the size of A's mean
    size_t runs = 0;      // of the side that has fewer

    // As fractions. It always holds `fraction`.
    Interval interval(double alpha) const;
};

// a[i] and b[i] come from one block, so whatever slowed both cancels.
Change paired_change(std::span<const double> a, std::span<const double> b);

// The ratio of the means, with Welch's interval on logs.
Change unpaired_change(std::span<const double> a, std::span<const double> b);

// The runs a side at which the interval's half-width would be `half_width`, a fraction, if the spread stayed as it is.
int runs_for_precision(const Change& change, double half_width, double alpha);

// The runs a side that would give four chances in five to rule out either zero or all beyond `margin`.
int runs_to_decide(const Change& change, double margin, double alpha);

}  // namespace perfgap::stats
