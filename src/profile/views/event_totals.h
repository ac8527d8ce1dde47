#pragma once

#include <cmath>

#include "profile/profile.h"

namespace perfgap::profile {

// Of the perf events that were sampled.
struct EventTotals {
    std::map<std::string, double> totals, relative_variances;

    // The factor by which a ratio of two totals may be off, as if the samples were independent, which is cautious.
    double reach_of_ratio(const std::string& part, const std::string& base, double z) const {
        return std::exp(z * std::sqrt(relative_variances.at(part) + relative_variances.at(base)));
    }
};

inline EventTotals totals_of_events(const Profile& profile) {
    std::map<std::string, double> totals, relative_variances;
    for (const auto& [event, unit] : profile.units) {
        const auto samples = profile.samples.find(event);
        if (samples == profile.samples.end() || samples->second.empty()) continue;
        double total = 0, squares = 0;
        for (const Sample& sample : samples->second) {
            total += sample.weight;
            squares += sample.squared_weight();
        }
        totals[event] = total;
        relative_variances[event] = total > 0 ? squares / (total * total) : 0;
    }
    return {totals, relative_variances};
}

}  // namespace perfgap::profile
