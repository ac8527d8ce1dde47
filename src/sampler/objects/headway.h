#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "sampler/output/run_queues.h"
#include "sampler/system.h"

namespace perfgap::sampler {

// The share of the time in which a program is not held up by the lack of a CPU, going by one of its busy threads.
class Headway {
public:
    // From any thread.
    void on_busy(pid_t tid) { latest_.store(tid, std::memory_order_relaxed); }

    // For one thread at a time, several times a second. It follows a change within a few calls.
    double measure() {
        const Reading last = std::exchange(last_, read(last_.tid));
        if (last.waited && last_.waited && *last_.waited >= *last.waited) {
            // Its threads also wait for each other's CPUs, which holds nothing up.
            const int64_t elapsed = std::max<int64_t>(last_.time - last.time, 1);
            const int64_t moving = std::max(elapsed - (*last_.waited - *last.waited), last_.cpu - last.cpu);
            share_ = (share_ + std::min(static_cast<double>(moving) / static_cast<double>(elapsed), 1.0)) / 2;
        }
        if (const pid_t tid = latest_.exchange(0, std::memory_order_relaxed); tid != last_.tid) last_ = read(tid);
        if (last_.tid == 0) share_ = (share_ + 1) / 2;
        return share_;
    }

private:
    struct Reading {
        pid_t tid = 0;
        int64_t time = 0, cpu = 0;
        std::optional<int64_t> waited;
    };

    static Reading read(pid_t tid) {
        return tid != 0 ? Reading{tid, now(), read_clock(CLOCK_PROCESS_CPUTIME_ID), run_queue_time(tid)} : Reading{};
    }

    std::atomic<pid_t> latest_ = 0;
    Reading last_;
    double share_ = 1;
};

}  // namespace perfgap::sampler
