#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>

#include "sampler/timers/perf_event.h"

namespace perfgap::sampler {

// What a counter has counted, and for how many nanoseconds it was wanted and was running.
struct CounterReading {
    uint64_t count = 0, enabled = 0, running = 0;

    // The events since then, scaled up for the time that other events had the hardware.
    double since(const CounterReading& earlier) const {
        const auto events = static_cast<double>(count - earlier.count);
        const auto ran = static_cast<double>(running - earlier.running);
        return ran > 0 ? events * static_cast<double>(enabled - earlier.enabled) / ran : events;
    }
};

// A perf event that the user named, on one thread. Each overflow leaves a reading and replaces the oldest, so no event
// is missed however many overflows a system call causes. It takes no file descriptor.
class CounterEvent {
public:
    // The result is closed if that failed, and errno says why. Without a period, one overflow comes in each interval.
    static CounterEvent open(pid_t tid, const recording::SampledCounter& counter, int64_t interval_ns, bool in_kernel);
    void close();
    bool is_open() const { return mapping_ != nullptr; }

    struct Overflows {
        double events = 0;
        size_t count = 0;  // of the latest `records`, which stand for all
        std::array<uint64_t, 16> records;
    };
    // These are safe in a signal handler.
    Overflows take_overflows();
    size_t read_kernel_stack(uint64_t record, std::span<RawFrame> frames) const;

private:
    void* mapping_ = nullptr;
    uint64_t taken_until_ = 0;
    CounterReading last_;
};

// Keeps the stack walks for a thread's counters to a fifth of the time. Beyond that, overflows are taken by chance and
// weigh more. Putting a walk off would credit the events to whatever code runs next.
class WalkBudget {
public:
    // One in so many is to be taken.
    int64_t stride(int64_t time) const {
        return int64_t{1} << std::clamp<int64_t>((paid_until_ - time) / credit, 0, 30);
    }
    void charge(int64_t time, int64_t spent) { paid_until_ = std::max(paid_until_, time) + 5 * spent; }

private:
    static constexpr int64_t credit = 50'000'000;
    int64_t paid_until_ = 0;
};

}  // namespace perfgap::sampler
