#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>

#include "sampler/random.h"

namespace perfgap::sampler {

// Says which native allocations to sample. Points fall on their bytes as a Poisson process, whose density depends on
// the size of the block: a stream of large buffers then does not thin out the samples of a slow leak of small ones. A
// density depends only on the past, which keeps sums unbiased. Threads share one, and a race moves only a point.
class SizePoints {
public:
    // Once, before the first `open`.
    void seed(uint64_t seed);
    // The mean bytes between points are fewer than `interval` while that gives few samples, and more only in a flood.
    void open(uint64_t interval);
    void close();
    // About ten times a second while it is open.
    void review();

    // 0 unless a point falls in this block. Otherwise a number for `take`. All allocations of the process come here.
    double points_in(size_t bytes) {
        const double points = static_cast<double>(static_cast<int64_t>(bytes)) *
                              densities_[class_of(bytes)].load(std::memory_order_relaxed);
        std::atomic<double>& countdown = own_countdown();
        const double left = countdown.load(std::memory_order_relaxed) - points;
        if (left < 0) [[unlikely]]
            return points;
        countdown.store(left, std::memory_order_relaxed);
        return 0;
    }

    // Draws the next point, and returns the chance that this block had.
    double take(size_t bytes, double points);

private:
    static constexpr size_t size_classes = 33;
    static constexpr unsigned countdown_bits = 10;
    struct alignas(64) Countdown {
        std::atomic<double> points = 0;
    };

    static size_t class_of(size_t bytes) { return std::bit_width(bytes | 1) / 2; }

    // A thread-local variable would cost a call, which may itself allocate.
    std::atomic<double>& own_countdown() {
        const auto thread = reinterpret_cast<uintptr_t>(__builtin_thread_pointer());
        return countdowns_[thread * 0x9e3779b97f4a7c15 >> (64 - countdown_bits)].points;
    }

    uint32_t budget_at(double density) const;
    double next_gap() { return -std::log1p(-random_.fraction()); }

    std::array<Countdown, 1 << countdown_bits> countdowns_{};
    std::array<std::atomic<double>, size_classes> densities_{};  // each is the asked one times a power of 2, or 0
    alignas(64) std::array<std::atomic<uint32_t>, size_classes> taken_{};  // since the last review
    std::atomic<double> asked_ = 0;
    Random random_{0};
};

}  // namespace perfgap::sampler
