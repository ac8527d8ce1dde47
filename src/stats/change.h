#pragma once

#include <span>

#include "stats/estimate.h"

namespace perfgap::stats {

// How far the mean of B lies from that of A. Each value given is one launch.
struct Change {
    double fraction = not_a_number;  // 0.04 where B is 4% above A; NaN where A is zero and B is not
    // The log of the ratio of the means or, where some value is not positive, their difference.
    Estimate effect;
    bool logarithmic = true;
    double baseline = 0;  // the size of A's mean
    size_t runs = 0;      // of the side that has fewer

    // What widens the interval on one side of `effect`.
    struct Allowance {
        double stretch = 1;   // of the standard error, for a long tail
        double rounding = 0;  // added to the effect
    };
    Allowance below, above;

    Interval interval(double alpha) const;  // as fractions
    // The least alpha at which the interval leaves out `other`, a fraction.
    double p_value(double other = 0) const;
};

// a[i] and b[i] come from one block, so whatever slowed both cancels.
Change paired_change(std::span<const double> a, std::span<const double> b);

Change unpaired_change(std::span<const double> a, std::span<const double> b);

// For values that were written with few digits: each side's mean may be off by this much, however many runs it has.
void allow_for_rounding(Change& change, double error_a, double error_b);

// The runs a side at which the interval's half-width would be `half_width`, a fraction, if the spread stayed as it is.
int runs_for_precision(const Change& change, double half_width, double alpha);

// The runs a side that would give four chances in five to rule out either zero or all beyond `margin`.
int runs_to_decide(const Change& change, double margin, double alpha);

}  // namespace perfgap::stats
