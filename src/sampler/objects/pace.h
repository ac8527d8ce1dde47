#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>

#include "recording/format.h"

namespace perfgap::sampler {

// The mean bytes between the samples for `live`. A leak is often a small part of what a program allocates, so this is
// shorter than the recording's interval while that gives few samples. It depends only on the past, which keeps sums
// unbiased. Threads may share one: a race changes an interval, but not that it is known.
class Pace {
public:
    void begin(const recording::EventSettings& settings, int64_t time) {
        longest_ = settings.alloc_interval;
        interval_ = shortest_ = settings.has(recording::Event::live) ? std::min(shortest, longest_) : longest_;
        // A profile of time should be disturbed less.
        samples_per_period_ = settings.samples_cpu() ? 20 : 100;
        since_ = time;
        bytes_ = 0;
        headway_ = 1;
    }

    // A program that waits for a CPU for all but this share of the time gets the samples that it would get without
    // that.
    void set_headway(double share) { headway_.store(share, std::memory_order_relaxed); }

    uint64_t interval() const { return interval_.load(std::memory_order_relaxed); }

    // So much has been allocated since the last call.
    void add(int64_t time, uint64_t bytes) {
        const uint64_t total = bytes_ += bytes;
        const int64_t elapsed = std::max<int64_t>(std::llround(static_cast<double>(time - since_) * headway_), 1);
        if (elapsed < period && total < 2 * samples_per_period_ * interval()) return;
        since_ = time;
        bytes_ = 0;
        const double per_period = static_cast<double>(total) * period / static_cast<double>(elapsed);
        interval_ = static_cast<uint64_t>(std::clamp(per_period / static_cast<double>(samples_per_period_),
                                                     static_cast<double>(shortest_), static_cast<double>(longest_)));
    }

private:
    static constexpr int64_t period = 100'000'000;
    static constexpr uint64_t shortest = 8 << 10;

    uint64_t shortest_ = 0, longest_ = 0, samples_per_period_ = 1;
    std::atomic<uint64_t> interval_ = 0, bytes_ = 0;
    std::atomic<int64_t> since_ = 0;
    std::atomic<double> headway_ = 1;
};

}  // namespace perfgap::sampler
