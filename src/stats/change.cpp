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

std::vector<double> on_scale(const Change& change, std::span<const double> values) {
    std::vector<double> scaled(values.begin(), values.end());
    if (change.logarithmic) std::ranges::transform(scaled, scaled.begin(), [](double x) { return std::log(x); });
    return scaled;
}

double as_fraction(const Change& change, double effect) {
    if (change.logarithmic) return std::expm1(effect);
    if (effect == 0) return 0;
    return change.baseline > 0 ? effect / change.baseline : not_a_number;
}

double as_effect(const Change& change, double fraction) {
    return change.logarithmic ? std::log1p(fraction) : fraction * change.baseline;
}

// The fewest runs at which `critical value + extra` standard errors fit into `room`.
int runs_to_fit(const Change& change, double room, double extra, double alpha) {
    const auto runs = static_cast<double>(change.runs);
    const double deviation = change.effect.standard_error * std::sqrt(runs);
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
    const Interval bounds = effect.interval(alpha);
    return {std::min(as_fraction(*this, bounds.low), fraction), std::max(as_fraction(*this, bounds.high), fraction)};
}

Change paired_change(std::span<const double> a, std::span<const double> b) {
    Change change = choose_scale(a, b);
    std::vector<double> differences = on_scale(change, b);
    std::ranges::transform(differences, on_scale(change, a), differences.begin(), std::minus{});
    change.effect = mean_of(differences);
    change.fraction = as_fraction(change, change.effect.value);
    return change;
}

Change unpaired_change(std::span<const double> a, std::span<const double> b) {
    Change change = choose_scale(a, b);
    change.effect = difference(mean_of(on_scale(change, a)), mean_of(on_scale(change, b)));
    change.fraction =
        change.logarithmic ? summarize(b).mean / change.baseline - 1 : as_fraction(change, change.effect.value);
    return change;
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
