#include "stats/estimate.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace perfgap::stats {
namespace {

// Boost computes in long double unless told otherwise, at several times the cost.
using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

auto students_t(double degrees) {
    return boost::math::students_t_distribution<double, InDouble>(std::min(degrees, 1e9));
}

}  // namespace

Summary summarize(std::span<const double> values) {
    if (values.empty()) return {};
    // Welford's method, which gives exactly zero variance for equal values.
    Summary summary{.mean = 0, .min = values[0], .max = values[0]};
    double squares = 0;
    for (const double value : values) {
        const double step = value - summary.mean;
        summary.mean += step / static_cast<double>(++summary.n);
        squares += step * (value - summary.mean);
        summary.min = std::min(summary.min, value);
        summary.max = std::max(summary.max, value);
    }
    if (summary.n > 1) summary.variance = squares / static_cast<double>(summary.n - 1);
    return summary;
}

Interval Estimate::interval(double alpha) const {
    if (!has_interval()) return {};
    const double half_width = critical_value(alpha, degrees) * standard_error;
    return {value - half_width, value + half_width};
}

double Estimate::p_value() const {
    if (!has_interval() || value == 0) return 1;
    const double t = std::abs(value / standard_error);
    return t < 1e100 ? 2 * cdf(complement(students_t(degrees), t)) : 0;
}

Estimate mean_of(std::span<const double> values) {
    const Summary summary = summarize(values);
    const auto n = static_cast<double>(summary.n);
    return {summary.mean, std::sqrt(summary.variance / n), std::max(n - 1, 0.0)};
}

Estimate difference(const Estimate& a, const Estimate& b) {
    Estimate result{.value = b.value - a.value};
    if (!a.has_interval() || !b.has_interval()) return result;
    result.standard_error = std::hypot(a.standard_error, b.standard_error);
    result.degrees = a.degrees + b.degrees;
    if (result.standard_error > 0) {
        const auto part = [&](const Estimate& side) {
            return std::pow(side.standard_error / result.standard_error, 4) / side.degrees;
        };
        result.degrees = 1 / (part(a) + part(b));
    }
    return result;
}

double critical_value(double alpha, double degrees) { return quantile(complement(students_t(degrees), alpha / 2)); }

}  // namespace perfgap::stats
