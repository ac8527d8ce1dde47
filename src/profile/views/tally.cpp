#include "profile/views/tally.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace perfgap::profile {
namespace {

// How many samples of equal weight would pin down the share `p` as well.
double effective_samples(const Tally& part, const Tally& whole, double p) {
    // The linearised variance of a ratio, times the squared weight. At 0 and 1 there is none, and Kish's size serves.
    const double spread = (1 - p) * (1 - p) * part.squares + p * p * std::max(0.0, whole.squares - part.squares);
    return whole.weight * whole.weight * (p == 0 || p == 1 ? 1 / whole.squares : p * (1 - p) / spread);
}

}  // namespace

StackTallies tally_stacks(const Profile& profile, Samples samples) {
    StackTallies tallies{.self = std::vector<Tally>(profile.stacks.size())};
    for (const Sample& sample : samples) tallies.self[index_of(sample.stack)] += tally_of(sample);
    tallies.total = tallies.self;
    for (size_t node = profile.stacks.size() - 1; node > 0; --node) {
        tallies.total[index_of(profile.stacks[node].caller)] += tallies.total[node];
    }
    return tallies;
}

std::vector<Tally> total_by_key(const Profile& profile, const StackTallies& tallies,
                                std::span<const uint32_t> key_of_node, size_t key_count) {
    std::vector<uint32_t> next_child(profile.stacks.size()), next_sibling(profile.stacks.size());
    for (uint32_t node = 1; node < profile.stacks.size(); ++node) {
        next_sibling[node] = std::exchange(next_child[index_of(profile.stacks[node].caller)], node);
    }
    // Depth first, counting how often each key is on the current path. Only its outermost node adds to a key.
    std::vector<Tally> totals(key_count);
    std::vector<uint32_t> on_path(key_count);
    for (uint32_t node = 0; node != 0 || next_child[0] != 0;) {
        if (const uint32_t child = next_child[node]; child != 0) {
            next_child[node] = next_sibling[child];
            node = child;
            const uint32_t key = key_of_node[node];
            if (key != no_key && on_path[key]++ == 0) totals[key] += tallies.total[node];
        } else {
            if (key_of_node[node] != no_key) --on_path[key_of_node[node]];
            node = index_of(profile.stacks[node].caller);
        }
    }
    return totals;
}

Tally tally_of(Samples samples) {
    Tally whole;
    for (const Sample& sample : samples) whole += tally_of(sample);
    return whole;
}

Share share_of(const Tally& part, const Tally& whole, double z) {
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

Amount amount_of(const Tally& tally, double z) {
    if (tally.weight <= 0) return {};
    const double unit = tally.squares / tally.weight;
    const double centre = tally.weight + unit * z * z / 2;
    const double reach = z * std::sqrt(tally.squares + unit * unit * z * z / 4);
    return {tally.weight, centre - reach, centre + reach};
}

}  // namespace perfgap::profile
