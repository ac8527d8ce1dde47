#pragma once

#include <cstddef>
#include <limits>
#include <span>

namespace perfgap::stats {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

// Fields that need more values than there are hold NaN.
struct Summary {
    size_t n = 0;
    double mean = not_a_number, min = not_a_number, max = not_a_number;
    double variance = not_a_number;  // of one value, with n - 1 in the denominator
};

Summary summarize(std::span<const double> values);

struct Interval {
    double low = not_a_number, high = not_a_number;
};

// A value whose error, divided by `standard_error`, follows Student's t. With no degrees of freedom there is no
// interval; with infinitely many the error is normal.
struct Estimate {
    double value = not_a_number;
    double standard_error = not_a_number;
    double degrees = 0;

    bool has_interval() const { return degrees > 0; }
    Interval interval(double alpha) const;
    double p_value() const;  // two-sided, against zero; 1 where there is no interval
};

Estimate mean_of(std::span<const double> values);

// b - a for independent estimates, with the Welch-Satterthwaite degrees of freedom.
Estimate difference(const Estimate& a, const Estimate& b);

// The half-width of a two-sided interval, in standard errors.
double critical_value(double alpha, double degrees);

}  // namespace perfgap::stats
