#include "experiment/results/iterations.h"

#include <algorithm>
#include <cmath>

namespace perfgap::experiment {
namespace {

std::optional<double> late_gain(const Measurement& measurement) {
    std::vector<double> early, late;
    for (const std::span<const double> launch : measurement.iterations) {
        const size_t third = launch.size() / 3;
        if (third == 0) continue;
        if (measurement.iterations.size() == 1) {
            early.assign(launch.begin(), launch.begin() + std::ssize(launch) / 3);
            late.assign(launch.end() - std::ssize(launch) / 3, launch.end());
        } else {
            early.push_back(stats::summarize(launch.first(third)).mean);
            late.push_back(stats::summarize(launch.last(third)).mean);
        }
    }
    const stats::Change change =
        (measurement.iterations.size() == 1 ? stats::unpaired_change : stats::paired_change)(early, late);
    const double gain = measurement.traits.higher_is_better ? change.fraction : -change.fraction;
    return gain > 0.01 && change.p_value() < 0.01 ? std::optional(gain) : std::nullopt;
}

}  // namespace

IterationSpread spread_of(const Measurement& measurement) {
    IterationSpread spread{.launches = measurement.iterations.size()};
    double squares = 0;
    for (const std::vector<double>& launch : measurement.iterations) {
        spread.iterations += launch.size();
        if (launch.size() > 1) squares += stats::summarize(launch).variance * static_cast<double>(launch.size() - 1);
    }
    if (spread.iterations == spread.launches) return spread;
    const stats::Summary means = stats::summarize(measurement.values);
    const double within = squares / static_cast<double>(spread.iterations - spread.launches);
    const double between =
        means.variance - within * static_cast<double>(spread.launches) / static_cast<double>(spread.iterations);
    spread.within = std::sqrt(within) / means.mean;
    if (spread.launches > 1) spread.between = std::sqrt(std::max(between, 0.0)) / means.mean;
    spread.still_warming = late_gain(measurement);
    return spread;
}

}  // namespace perfgap::experiment
