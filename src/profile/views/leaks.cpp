#include "profile/views/leaks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "profile/views/flat.h"

namespace perfgap::profile {
namespace {

using Snapshots = std::span<const LiveSnapshot* const>;

// A slope is the sum of each snapshot's bytes times its coefficient. Those before `first` get none.
std::vector<double> slope_coefficients(Snapshots snapshots, size_t first) {
    std::vector<double> coefficients(snapshots.size());
    const auto seconds = [&](size_t i) { return static_cast<double>(snapshots[i]->time - snapshots[0]->time) / 1e9; };
    double mean = 0, spread = 0;
    for (size_t i = first; i < snapshots.size(); ++i)
        mean += seconds(i) / static_cast<double>(snapshots.size() - first);
    for (size_t i = first; i < snapshots.size(); ++i) spread += (seconds(i) - mean) * (seconds(i) - mean);
    for (size_t i = first; i < snapshots.size(); ++i) coefficients[i] = spread > 0 ? (seconds(i) - mean) / spread : 0;
    return coefficients;
}

// It holds two snapshots at least.
size_t start_of_later_half(Snapshots snapshots) {
    const int64_t middle = snapshots.front()->time + (snapshots.back()->time - snapshots.front()->time) / 2;
    size_t first = 0;
    while (first + 2 < snapshots.size() && snapshots[first]->time < middle) ++first;
    return first;
}

// Snapshots share their samples, so it is each object's part in a slope that is independent of the others.
struct ObjectSlopes {
    NameId site{};
    double spread = 0;  // its variance over its square
    std::array<double, 2> parts{};
};

struct SiteSums {
    LeakSite site;
    std::map<NameId, double> bytes_by_type, bytes_by_own_method;
    std::array<double, 2> slopes{}, variances{};
};

NameId site_of(const Profile& profile, const Sample& sample) {
    return sample.stack == StackId::empty ? NameId::empty : profile.frame(profile.node(sample.stack).frame).symbol;
}

std::map<NameId, SiteSums> sum_by_site(const Profile& profile, Snapshots snapshots, uint32_t min_age,
                                       std::span<const NameId> own) {
    std::map<NameId, SiteSums> sums;
    for (const Sample& sample : snapshots.back()->samples) {
        if (sample.age < min_age) continue;
        SiteSums& sum = sums[site_of(profile, sample)];
        sum.site.held += tally_of(sample);
        sum.site.held_by_age[sample.age] += tally_of(sample);
        sum.site.bytes.resize(snapshots.size());
        sum.bytes_by_type[sample.type] += sample.weight;
        sum.bytes_by_own_method[own[index_of(sample.stack)]] += sample.weight;
    }
    const std::array coefficients{slope_coefficients(snapshots, 0),
                                  slope_coefficients(snapshots, start_of_later_half(snapshots))};
    std::map<std::tuple<int64_t, ThreadId, StackId>, ObjectSlopes> objects;
    for (size_t i = 0; i < snapshots.size(); ++i) {
        for (const Sample& sample : snapshots[i]->samples) {
            const auto sum = sums.find(site_of(profile, sample));
            if (sample.age < min_age || sum == sums.end()) continue;
            sum->second.site.bytes[i] += sample.weight;
            ObjectSlopes& object = objects[{sample.time, sample.thread, sample.stack}];
            object.site = sum->first;
            object.spread = (1 - sample.chance) * sample.clustering;
            for (const size_t k : {0, 1}) object.parts[k] += coefficients[k][i] * sample.weight;
        }
    }
    for (const auto& [identity, object] : objects) {
        SiteSums& sum = sums[object.site];
        for (const size_t k : {0, 1}) {
            sum.slopes[k] += object.parts[k];
            sum.variances[k] += object.spread * object.parts[k] * object.parts[k];
        }
    }
    return sums;
}

NameId heaviest(const std::map<NameId, double>& bytes) {
    return std::ranges::max_element(bytes, {}, &std::pair<const NameId, double>::second)->first;
}

WeightEstimate lesser_slope(const SiteSums& sum, double z) {
    // Rounding leaves a hair of slope where the bytes never changed.
    const auto bound = [&](double sign) {
        const auto of = [&](size_t k) { return sum.slopes[k] + sign * z * std::sqrt(sum.variances[k]); };
        return std::round(std::min(of(0), of(1)) * 1000) / 1000 + 0.0;
    };
    return {bound(0), bound(-1), bound(1)};
}

}  // namespace

Leaks find_leaks(const Profile& profile, uint32_t min_age, double z) {
    Leaks leaks;
    for (const LiveSnapshot& snapshot : profile.snapshots) {
        std::vector<const LiveSnapshot*>& series = leaks.snapshots[snapshot.process];
        while (!series.empty() && series.back()->time >= snapshot.time) series.pop_back();
        series.push_back(&snapshot);
    }
    const std::vector<NameId> own = own_methods(profile);
    for (const auto& [process, series] : leaks.snapshots) {
        for (auto& [name, sum] : sum_by_site(profile, series, min_age, own)) {
            LeakSite& site = leaks.sites.emplace_back(std::move(sum.site));
            site.name = name == NameId::empty ? no_stack : profile.names[name];
            site.process = process;
            site.main_type = profile.names[heaviest(sum.bytes_by_type)];
            if (const NameId caller = heaviest(sum.bytes_by_own_method); caller != name)
                site.caller = profile.names[caller];
            if (series.size() > 1) site.growth = lesser_slope(sum, z);
        }
    }
    std::ranges::stable_sort(leaks.sites, std::greater(), [](const LeakSite& site) {
        return std::tuple(site.grows(), site.growth.value_or(WeightEstimate{}).value, site.held.weight);
    });
    return leaks;
}

}  // namespace perfgap::profile
