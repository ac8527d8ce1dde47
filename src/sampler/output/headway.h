#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "sampler/output/run_queues.h"
#include "sampler/system.h"

namespace perfgap::sampler {

// The share of the time in which a program is not held up by the lack of a CPU, going by one of its busy threads.
// Work that the agent does by the clock is paced by it, or a program on a crowded CPU would pay several times as much.
class Headway {
public:
    struct Reading {
        pid_t tid = 0;
        int64_t time = 0, process_cpu = 0;
        std::optional<int64_t> waited;  // by the thread, for a CPU
    };

    static double share_between(const Reading& earlier, const Reading& later) {
        if (!earlier.waited || !later.waited || *later.waited < *earlier.waited) return 1;
        // Its threads also wait for each other's CPUs, which holds nothing up.
        const int64_t elapsed = std::max<int64_t>(later.time - earlier.time, 1);
        const int64_t moving =
            std::max(elapsed - (*later.waited - *earlier.waited), later.process_cpu - earlier.process_cpu);
        return std::clamp(static_cast<double>(moving) / static_cast<double>(elapsed), least_share, 1.0);
    }

    pid_t thread() const { return last_.tid; }
    // 0 if none is busy.
    void go_by(pid_t tid) {
        if (tid != last_.tid) last_ = read(tid);
    }

    // Several times a second. The share follows a change within a few calls.
    void measure() {
        const Reading earlier = std::exchange(last_, read(last_.tid));
        share_ = (share_ + share_between(earlier, last_)) / 2;
    }

    double share() const { return share_; }
    // What the program has had of the time since then, if the share was as it is now.
    int64_t since(int64_t time) const { return std::llround(static_cast<double>(now() - time) * share_); }

private:
    static constexpr double least_share = 0.2;  // which keeps chunks within 0.4 s of each other

    static Reading read(pid_t tid) {
        return tid != 0 ? Reading{tid, now(), read_clock(CLOCK_PROCESS_CPUTIME_ID), run_queue_time(tid)} : Reading{};
    }

    Reading last_;
    double share_ = 1;
};

}  // namespace perfgap::sampler
