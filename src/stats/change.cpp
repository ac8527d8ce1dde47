#include "stats/change.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace perfgap::stats {
namespace {

Change choose_scale(std::span<const double> a, std::span<const double> b) {
    const Summary of_a = summarize(a);
    return {.logarithmic = of_a.min > 0 && summarize(b).min > 0,
            .baseline = std::abs(of_a.mean),
            .runs = std::min(a.size(), b.size())};
}

// Each launch's part in the error of the effect, by the delta method.
std::vector<double> influences(const Change& change, std::span<const double> values) {
    const double mean = summarize(values).mean;
    std::vector<double> parts;
    parts.reserve(values.size());
    for (const double value : values) parts.push_back((value - mean) / (change.logarithmic ? mean : 1));
    return parts;
}

// The third cumulant of the parts' mean, as far as it exceeds what a normal sample of that size often shows.
double evident_third_cumulant(std::span<const double> parts) {
    const auto n = static_cast<double>(parts.size());
    double squares = 0, cubes = 0;
    for (const double part : parts) {
        squares += part * part;
        cubes += part * part * part;
    }
    if (n < 3) return 0;
    const double usual_skewness = 1.5 * std::sqrt(6 * (n - 2) / ((n + 1) * (n + 3)));
    const double excess = std::max(0.0, std::abs(cubes) - usual_skewness * n * std::pow(squares / n, 1.5));
    return std::copysign(excess, cubes) / (n * n * n);
}

// Where a side is slow now and then, a sample with too few slow launches also has too small a spread, and Student's
// interval falls short on the side of the tail. This stretches that side by the first term of the Cornish-Fisher
// expansion. It also undoes the lean of the logarithm, where that would shorten a side.
void allow_for_tails(Change& change, double third_cumulant, const Estimate& a, const Estimate& b) {
    const double error = change.effect.standard_error;
    if (!change.effect.has_interval() || error <= 0) return;
    const double skewness = third_cumulant / (error * error * error);
    const double lean =
        change.logarithmic ? (std::pow(b.standard_error, 2) - std::pow(a.standard_error, 2)) / error : 0;
    change.above.stretch = 1 + std::max(0.0, std::max(0.0, skewness) - lean);
    change.below.stretch = 1 + std::max(0.0, std::max(0.0, -skewness) + lean);
}

double as_fraction(const Change& change, double effect) {
    if (change.logarithmic) return std::expm1(effect);
    if (effect == 0) return 0;
    return change.baseline > 0 ? effect / change.baseline : not_a_number;
}

double as_effect(const Change& change, double fraction) {
    return change.logarithmic ? std::log1p(fraction) : fraction * change.baseline;
}

void set_means(Change& change, std::span<const double> a, std::span<const double> b) {
    const double mean_a = summarize(a).mean, mean_b = summarize(b).mean;
    change.effect.value = change.logarithmic ? std::log(mean_b / mean_a) : mean_b - mean_a;
    change.fraction = as_fraction(change, change.effect.value);
}

// The fewest runs at which `critical value + extra` standard errors fit into `room`.
int runs_to_fit(const Change& change, double room, double extra, double alpha) {
    room -= (change.below.rounding + change.above.rounding) / 2;
    const auto runs = static_cast<double>(change.runs);
    const double deviation =
        change.effect.standard_error * std::sqrt(runs) * (change.below.stretch + change.above.stretch) / 2;
    const double degrees_per_run = change.effect.degrees / (runs - 1);
    int too_few = 1, enough = 1'000'000;
    while (enough - too_few > 1) {
        // The answer is usually small, so the search climbs before it halves.
        const int n = std::min(too_few * 4, too_few + (enough - too_few) / 2);
        const bool fits = (critical_value(alpha, degrees_per_run * (n - 1)) + extra) * deviation / std::sqrt(n) <= room;
        (fits ? enough : too_few) = n;
    }
    return enough;
}

}  // namespace

Interval Change::interval(double alpha) const {
    if (!effect.has_interval() || std::isnan(fraction)) return {};
    const double half_width = critical_value(alpha, effect.degrees) * effect.standard_error;
    return {as_fraction(*this, effect.value - half_width * below.stretch - below.rounding),
            as_fraction(*this, effect.value + half_width * above.stretch + above.rounding)};
}

double Change::p_value(double other) const {
    const double distance = effect.value - as_effect(*this, std::max(other, -1.0));
    const Allowance& side = distance > 0 ? below : above;
    return Estimate{std::max(0.0, std::abs(distance) - side.rounding), effect.standard_error * side.stretch,
                    effect.degrees}
        .p_value();
}

Change paired_change(std::span<const double> a, std::span<const double> b) {
    Change change = choose_scale(a, b);
    const std::vector<double> of_a = influences(change, a), of_b = influences(change, b);
    std::vector<double> of_pairs(a.size());
    std::ranges::transform(of_b, of_a, of_pairs.begin(), std::minus{});
    change.effect = mean_of(of_pairs);
    set_means(change, a, b);
    allow_for_tails(change, evident_third_cumulant(of_pairs), mean_of(of_a), mean_of(of_b));
    return change;
}

Change unpaired_change(std::span<const double> a, std::span<const double> b) {
    Change change = choose_scale(a, b);
    const std::vector<double> of_a = influences(change, a), of_b = influences(change, b);
    change.effect = difference(mean_of(of_a), mean_of(of_b));
    set_means(change, a, b);
    allow_for_tails(change, evident_third_cumulant(of_b) - evident_third_cumulant(of_a), mean_of(of_a), mean_of(of_b));
    return change;
}

void allow_for_rounding(Change& change, double error_a, double error_b) {
    if (!change.logarithmic) {
        change.below.rounding = change.above.rounding = error_a + error_b;
        return;
    }
    // A mean that is positive was not rounded up from nothing.
    constexpr double most = 0.5;
    const double share_a = std::min(error_a / change.baseline, most);
    const double share_b = std::min(error_b / (change.baseline * (1 + change.fraction)), most);
    change.below.rounding = std::log((1 + share_a) / (1 - share_b));
    change.above.rounding = std::log((1 + share_b) / (1 - share_a));
}

int runs_for_precision(const Change& change, double half_width, double alpha) {
    // In percentage points, the interval around a ratio widens with the ratio.
    const double ratio = change.logarithmic ? 1 + change.fraction : 1;
    return runs_to_fit(change, as_effect(change, half_width / ratio), 0, alpha);
}

int runs_to_decide(const Change& change, double margin, double alpha) {
    constexpr double normal_80th_percentile = 0.8416;
    const double size = std::abs(change.effect.value);
    return runs_to_fit(change, std::max(size, as_effect(change, margin) - size), normal_80th_percentile, alpha);
}

}  // namespace perfgap::stats
