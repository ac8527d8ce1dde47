#pragma once

#include <sys/resource.h>

#include <algorithm>

#include "recording/encoding.h"
#include "sampler/system.h"

// Which waits are recorded, and how much of each was spent off the CPU. All of it is safe in a signal handler.
namespace perfgap::ruby {

// One random moment in each interval. A wait is taken if it lasts an interval or covers such a moment. All threads have
// the same moments, so when a short wait is taken, so is what the others were waiting for meanwhile.
struct SamplingMoments {
    int64_t interval = 1;

    // A wait that begins at this time is taken if it lasts longer than until the result.
    int64_t due_after(int64_t begin) const {
        const int64_t first = moment(begin / interval);
        return std::min(first >= begin ? first : moment(begin / interval + 1), begin + interval);
    }

    // 0 if the wait is not taken. A short one stands for an interval for each moment that it covers.
    double chance(int64_t begin, int64_t end) const {
        if (end - begin >= interval) return 1;
        int64_t weight = 0;
        for (int64_t slot = begin / interval; slot <= end / interval; ++slot)
            weight += moment(slot) >= begin && moment(slot) < end ? interval : 0;
        return weight == 0 ? 0 : static_cast<double>(end - begin) / static_cast<double>(weight);
    }

private:
    int64_t moment(int64_t slot) const {
        return slot * interval + static_cast<int64_t>(recording::scramble(slot) % static_cast<uint64_t>(interval));
    }
};

// Tells blocking from computing within a call of one native thread. To read the thread's clock costs as much as a short
// call, so an earlier reading serves while its age is small beside the shortest wait that would be taken.
class BlockedTimeMeter {
public:
    void begin(int64_t time, int64_t due) {
        began_ = time;
        if (4 * (time - last_.time) >= due - time) last_ = read(time);
    }

    // Of the call that ended at `end`. From then until `now` the thread has waited for something else.
    int64_t blocked(int64_t begin, int64_t end, int64_t now) {
        if (begin != began_) return end - begin;  // Ruby's M:N scheduler has run other threads here
        const Reading before = last_;
        last_ = read(now);
        if (last_.sleeps == before.sleeps) return 0;  // at most it has waited for a CPU
        return std::clamp<int64_t>(end - before.time - (last_.cpu - before.cpu), 0, end - begin);
    }

private:
    struct Reading {
        int64_t time = 0, cpu = 0, sleeps = 0;
    };

    static Reading read(int64_t time) {
        rusage usage{};
        getrusage(RUSAGE_THREAD, &usage);
        return {time, sampler::thread_cpu(), usage.ru_nvcsw};
    }

    Reading last_;
    int64_t began_ = 0;
};

}  // namespace perfgap::ruby
