#pragma once

#include <algorithm>
#include <cstdint>

#include "sampler/random.h"

// Exact allocation sampling on top of a runtime whose own sampler miscounts, as HotSpot's does before JDK 25. One that
// counts right has an empty AllocationBuffer.
//
// That sampler counts down the bytes until its next report, and ends the thread's allocation buffer early to notice
// when they are used up. Of an object that does not fit the buffer it counts the size alone, and the bytes that the
// buffer has given out meanwhile only later, or twice. So the sample points are drawn here, on the thread's true count
// of bytes, and each report sets the countdown short enough that the object which holds the next point is sure to be
// reported. A report that comes early does no harm.
namespace perfgap::sampler {

struct AllocationBuffer {
    uint64_t rest = 0;       // bytes left in it
    uint64_t kept_rest = 0;  // with more left than this, it is kept when an object does not fit
    uint64_t next_size = 0;  // of the buffers that follow
};

// One for each thread. Positions are in the bytes that the thread has allocated.
class AllocationPoints {
public:
    // Whether the reported object is a sample, which it is with the chance of `chance_of_object`. The points have no
    // memory, so if one was passed while no reports came, they start afresh at this object.
    bool holds_point(uint64_t begin, uint64_t end, uint64_t interval, Random& random) {
        if (interval != interval_ || next_ < begin) next_ = begin + random.exponential(interval);
        interval_ = interval;
        if (next_ >= end) return false;
        next_ = end + random.exponential(interval);
        return true;
    }

    // The points from here on have another mean gap.
    void change_interval(uint64_t position, uint64_t interval, Random& random) {
        if (interval != interval_) next_ = position + random.exponential(interval);
        interval_ = interval;
    }
    uint64_t interval() const { return interval_; }  // 0 at first

    uint64_t countdown(uint64_t position, const AllocationBuffer& buffer) const {
        const uint64_t gap = next_ - position;
        // The runtime is late by one buffer at most, so from afar it can be left to itself.
        const uint64_t lateness = std::max(buffer.rest, buffer.next_size);
        const uint64_t from_afar = gap - std::min(gap, lateness);
        // Nearer, nothing may go unreported. Until half of the rest is used, whatever does not fit is larger than that
        // half, and so is reported for its size alone. So is whatever goes past a buffer that is kept.
        const uint64_t from_near = std::max(buffer.rest / 2, std::min(buffer.rest, buffer.kept_rest));
        return std::max(from_afar, std::min(gap, from_near));
    }

private:
    uint64_t next_ = 0, interval_ = 0;
};

}  // namespace perfgap::sampler
