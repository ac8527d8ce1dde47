#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>

namespace perfgap::sampler {

// SplitMix64. Threads may share one.
class Random {
public:
    explicit Random(uint64_t seed) : state_(seed) {}

    uint64_t next() {
        uint64_t bits = state_.fetch_add(0x9e3779b97f4a7c15, std::memory_order_relaxed);
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
        return bits ^ (bits >> 31);
    }
    int64_t below(int64_t limit) { return static_cast<int64_t>(next() % limit); }
    bool happens(double chance) { return chance >= 1 || fraction() < chance; }
    uint64_t exponential(uint64_t mean) {
        return static_cast<uint64_t>(-std::log1p(-fraction()) * static_cast<double>(mean));
    }
    double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

private:
    std::atomic<uint64_t> state_;
};

}  // namespace perfgap::sampler
