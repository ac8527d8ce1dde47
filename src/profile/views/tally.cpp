#include "profile/views/tally.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/large_vectors.h"

namespace perfgap::profile {
namespace {

// How many samples of equal weight would pin down the share `p` as well.
double effective_samples(const SampleTally& part, const SampleTally& whole, double p) {
    // The linearised variance of a ratio, times the squared weight. At 0 and 1 there is none, and Kish's size serves.
    const double spread = (1 - p) * (1 - p) * part.squares + p * p * std::max(0.0, whole.squares - part.squares);
    return whole.weight * whole.weight * (p == 0 || p == 1 ? 1 / whole.squares : p * (1 - p) / spread);
}

}  // namespace

StackTallies::StackTallies(const Profile& profile, Samples samples)
    : places_(large_vector<uint32_t>(profile.stacks.size())) {
    // The tallies lie in the order of their nodes, in which they will be read.
    for (const Sample& sample : samples) places_[index_of(sample.stack)] = 1;
    uint32_t count = 0;
    for (uint32_t& place : places_) {
        count += place;
        place *= count;
    }
    tallies_ = large_vector<SampleTally>(count + 1);
    for (const Sample& sample : samples) tallies_[places_[index_of(sample.stack)]] += tally_of(sample);
}

std::vector<SampleTally> total_by_key(const Profile& profile, const StackTallies& tallies,
                                      std::span<const uint32_t> key_of_node, size_t key_count) {
    struct Links {
        uint32_t first_child, next_sibling;
    };
    std::vector<Links> links;
    reserve_large(links, profile.stacks.size());
    links.resize(profile.stacks.size());
    for (uint32_t node = links.size() - 1; node > 0; --node) {
        links[node].next_sibling = std::exchange(links[index_of(profile.stacks[node].caller)].first_child, node);
    }
    // Depth first, counting how often each key is on the current path. Only its outermost node adds to a key.
    struct Step {
        uint32_t key, next_child;
        SampleTally total;
    };
    std::vector<Step> path{{no_key, links[0].first_child}};
    std::vector<SampleTally> totals(key_count);
    std::vector<uint32_t> on_path(key_count);
    while (path.size() > 1 || path[0].next_child != 0) {
        Step& step = path.back();
        if (const uint32_t node = step.next_child; node != 0) {
            step.next_child = links[node].next_sibling;
            // A sibling may lie far away, and its turn comes after all of this node's callees.
            __builtin_prefetch(&links[step.next_child]);
            __builtin_prefetch(&key_of_node[step.next_child]);
            tallies.prefetch(step.next_child);
            if (key_of_node[node] != no_key) ++on_path[key_of_node[node]];
            path.push_back({key_of_node[node], links[node].first_child, tallies[node]});
        } else {
            if (step.key != no_key && --on_path[step.key] == 0) totals[step.key] += step.total;
            path[path.size() - 2].total += step.total;
            path.pop_back();
        }
    }
    return totals;
}

SampleTally tally_of(Samples samples) {
    SampleTally whole;
    for (const Sample& sample : samples) whole += tally_of(sample);
    return whole;
}

Share share_of(const SampleTally& part, const SampleTally& whole, double z) {
    if (whole.weight <= 0) return {0, 0, 1};
    // Sums of the same weights in another order differ in their last digits.
    const double p = part.weight > whole.weight * (1 - 1e-9) ? 1 : part.weight / whole.weight;
    if (whole.squares <= 0) return {p, p, p};
    const double n = effective_samples(part, whole, p);
    const double centre = (n * p + z * z / 2) / (n + z * z);
    const double reach = z * std::sqrt(n * p * (1 - p) + z * z / 4) / (n + z * z);
    // At the ends, rounding would leave a bound a hair away from the share that it equals.
    return {p, p == 0 ? 0 : centre - reach, p == 1 ? 1 : centre + reach};
}

WeightEstimate amount_of(const SampleTally& tally, double z) {
    if (tally.weight <= 0) return {};
    const double unit = tally.squares / tally.weight;
    const double centre = tally.weight + unit * z * z / 2;
    const double reach = z * std::sqrt(tally.squares + unit * unit * z * z / 4);
    return {tally.weight, centre - reach, centre + reach};
}

}  // namespace perfgap::profile
