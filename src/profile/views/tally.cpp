#include "profile/views/tally.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace perfgap::profile {
namespace {

double fraction_of(const Tally& part, const Tally& whole) {
    return whole.weight > 0 ? std::clamp(part.weight / whole.weight, 0.0, 1.0) : 0;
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

Whole whole_of(Samples samples) {
    Whole whole;
    double squares = 0;
    for (const Sample& sample : samples) {
        whole.tally += tally_of(sample);
        squares += sample.weight * sample.weight;
    }
    if (squares > 0) whole.effective_samples = whole.tally.weight * whole.tally.weight / squares;
    return whole;
}

Share share_of(const Tally& part, const Whole& whole, double z) {
    const double p = fraction_of(part, whole.tally), n = whole.effective_samples;
    if (n <= 0) return {p, 0, 1};
    const double centre = (n * p + z * z / 2) / (n + z * z);
    const double reach = z * std::sqrt(n * p * (1 - p) + z * z / 4) / (n + z * z);
    // At the ends, rounding would leave a bound a hair away from the share that it equals.
    return {p, p == 0 ? 0 : centre - reach, p == 1 ? 1 : centre + reach};
}

Whole narrow_to(const Whole& whole, const Tally& part) {
    return {part, whole.effective_samples * fraction_of(part, whole.tally)};
}

}  // namespace perfgap::profile
