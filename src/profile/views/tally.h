#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "profile/profile.h"

// Sums of samples. Everything in this folder takes time linear in samples plus stack nodes, apart from sorting rows.
namespace perfgap::profile {

using Samples = std::span<const Sample>;

// What the views call the place of samples that have no frames.
inline constexpr std::string_view no_stack = "[no stack]";

struct SampleTally {
    int64_t samples = 0;
    double weight = 0;
    double squares = 0;  // the variance of `weight`: the squared weights, less what was certain to be sampled

    SampleTally& operator+=(const SampleTally& other) {
        samples += other.samples;
        weight += other.weight;
        squares += other.squares;
        return *this;
    }
    bool empty() const { return samples == 0 && weight == 0; }
    bool operator==(const SampleTally&) const = default;
    // By weight, without the last digits, which depend on the order of adding.
    auto operator<=>(const SampleTally& other) const {
        return std::pair(static_cast<float>(weight), samples) <=>
               std::pair(static_cast<float>(other.weight), other.samples);
    }
};

inline SampleTally tally_of(const Sample& sample) {
    return {sample.count, sample.weight, (1 - sample.chance) * sample.squared_weight()};
}
SampleTally tally_of(Samples samples);

// The samples that were taken in each stack node. Most nodes have none, and take only an index.
class StackTallies {
public:
    StackTallies(const Profile& profile, Samples samples);

    const SampleTally& operator[](size_t node) const { return tallies_[places_[node]]; }
    void prefetch(size_t node) const { __builtin_prefetch(&places_[node]); }

private:
    std::vector<uint32_t> places_;
    std::vector<SampleTally> tallies_;  // the first is empty
};

inline constexpr uint32_t no_key = std::numeric_limits<uint32_t>::max();

// For each key, the samples whose stack holds a node with that key; a sample counts once however many it holds.
std::vector<SampleTally> total_by_key(const Profile& profile, const StackTallies& tallies,
                                      std::span<const uint32_t> key_of_node, size_t key_count);

struct Share {
    double value = 0, low = 0, high = 0;
};

// The part's share of the weight, with Wilson's interval for a normal quantile of `z`. A heavy sample is still only
// one observation, so unequal weights widen the interval.
Share share_of(const SampleTally& part, const SampleTally& whole, double z);

struct WeightEstimate {
    double value = 0, low = 0, high = 0;
};

// The weight, with the score interval of a Poisson count that has the same mean and variance.
WeightEstimate amount_of(const SampleTally& tally, double z);

}  // namespace perfgap::profile
