#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>

#include "sampler/random.h"

// Whatever is taken with a known chance p stands for 1 / p of its like, which makes every sum unbiased, and adds
// (1 - p) / p^2 to the variance of a count (Horvitz and Thompson).
namespace perfgap::sampler {

// Sample points fall on the stream of allocated bytes as a Poisson process with a mean gap of `interval`. An object
// is taken if one falls within it.
inline double chance_of_object(uint64_t bytes, uint64_t interval) {
    return interval == 0 ? 1 : -std::expm1(-static_cast<double>(bytes) / static_cast<double>(interval));
}

// Drops some of what was taken with `chance`, so that what stays was taken with `wanted` at most.
// Returns its new chance, or 0 if it is dropped.
inline double thin(double chance, double wanted, Random& random) {
    if (wanted >= chance) return chance;
    return random.happens(wanted / chance) ? wanted : 0;
}

// Chances for events that may come at any rate. The first `budget` of each tenth of a second are all taken and the
// n-th with a chance of budget / n, so rare events are exact and the number of samples grows with the logarithm of
// the rate. Threads may share one: a race changes a chance, but not that it is known.
class RateLimit {
public:
    explicit RateLimit(double budget) : budget_(budget) {}

    double chance_at(int64_t time) {
        const int64_t window = time / 100'000'000;
        if (window_.exchange(window, std::memory_order_relaxed) != window) seen_.store(0, std::memory_order_relaxed);
        return std::min(1.0, budget_ / static_cast<double>(seen_.fetch_add(1, std::memory_order_relaxed) + 1));
    }

private:
    const double budget_;
    std::atomic<int64_t> window_ = 0, seen_ = 0;
};

// Chances for the deaths of sampled objects. The first few from each stack are all taken and the n-th with a chance
// that falls as 1 / n, so a rare site is not drowned by the garbage of others. Stacks may share a count.
class ChancesByStack {
public:
    double offer(uint64_t stack) {
        uint32_t& seen = seen_[stack % seen_.size()];
        if (seen < UINT32_MAX) ++seen;
        return std::min(1.0, first_taken / seen);
    }

private:
    static constexpr double first_taken = 24;

    std::array<uint32_t, 8191> seen_{};
};

// Chances for waits. All of a millisecond or more are taken, the first few of each tenth of a second too, and the
// others by their length. Where that would be too many, each chance shrinks alike, but not below the wait's share of a
// second. Threads may share one, as they may a RateLimit.
class WaitChances {
public:
    // For a wait that has ended.
    double offer(int64_t time, int64_t length) {
        const int64_t window = time / 100'000'000;
        if (int64_t last = window_; window > last && window_.compare_exchange_strong(last, window)) {
            const int64_t offered = offered_.exchange(0);
            offered_before_ = window == last + 1 ? offered : 0;
            seen_ = 0;
        }
        const double chance = expect(time, length);
        if (seen_ < first_taken) ++seen_;
        offered_.fetch_add(std::min(length, long_enough), std::memory_order_relaxed);
        return chance;
    }

    // What `offer` would give, or more.
    double expect(int64_t time, int64_t length) const {
        if (seen_ < first_taken || time / 100'000'000 > window_) return 1;
        const auto offered = static_cast<double>(std::max({offered_.load(), offered_before_.load(), budget}));
        const double by_length = static_cast<double>(std::clamp<int64_t>(length, 1, long_enough)) / long_enough;
        return std::clamp(static_cast<double>(length) / 1e9, by_length * budget / offered, 1.0);
    }

private:
    static constexpr int64_t long_enough = 1'000'000, first_taken = 30, budget = 300 * long_enough;

    std::atomic<int64_t> window_ = 0, seen_ = 0;
    std::atomic<int64_t> offered_ = 0, offered_before_ = 0;  // the lengths, each up to `long_enough`
};

}  // namespace perfgap::sampler
