#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

namespace perfgap::sampler {

// Turns one thread's CPU time into samples, in nanoseconds.
//
// This is systematic sampling: one is due whenever the thread's total crosses a multiple of the interval. With `phase`
// uniform in [0, interval), a thread that uses T in all gets T / interval samples on average, however short it lives.
// The profiler's own time is a debt that comes out of the next weights, so deep stacks weigh no more than shallow ones.
class CpuAccount {
public:
    CpuAccount() = default;
    CpuAccount(int64_t interval, int64_t phase) : interval_(interval), carried_(phase) {}

    // Returns how many samples have become due.
    uint32_t advance(int64_t cpu) {
        carried_ += cpu;
        const int64_t due = carried_ / interval_;
        carried_ -= due * interval_;
        return static_cast<uint32_t>(due);
    }

    void charge_profiler(int64_t cpu) { debt_ += cpu; }

    // The part of `cpu` that was the program's own.
    int64_t net_weight(int64_t cpu) {
        const int64_t paid = std::min(debt_, cpu);
        debt_ -= paid;
        return cpu - paid;
    }

private:
    int64_t interval_ = 1;
    int64_t carried_ = 0;
    int64_t debt_ = 0;
};

// Finds the CPU time of a process that no sample covers, in nanoseconds.
class UnsampledAccount {
public:
    // `late` says that the time before the first reading is not a part of the recording.
    UnsampledAccount(int64_t interval, bool late) : interval_(interval) {
        if (!late) uncovered_ = 0;
    }

    // `uncovered` is the process's total less the profiler's own and the weights of all samples.
    void read(int64_t uncovered, bool was_sampling) {
        const int64_t before = std::exchange(uncovered_, uncovered).value_or(uncovered);
        if (was_sampling) owed_ += uncovered - before;
    }

    // Of samples that were taken, and will never be written.
    void add_dropped(int64_t cpu) { owed_ += cpu; }

    // Until the end, some is left for the samples that running threads are about to take.
    int64_t take(bool last) {
        constexpr int64_t longest_tick = 10'000'000;
        return owed_ >= (last ? interval_ : 3 * (interval_ + longest_tick)) ? std::exchange(owed_, 0) : 0;
    }

private:
    int64_t interval_;
    std::optional<int64_t> uncovered_;
    int64_t owed_ = 0;
};

}  // namespace perfgap::sampler
