#pragma once

#include "causes/waiting/trace.h"

namespace perfgap::causes {

// The time that a run or the requests took, divided among stacks. Times of threads that work side by side are not
// added up, and threads that hold nothing up have none.
struct HeldUp {
    std::vector<profile::Sample> running;  // with the collector's pauses, as its module
    std::vector<Delay> delays;
    std::vector<Delay> collector_pauses;     // those in `running` again
    std::vector<profile::Sample> all_waits;  // of a run: those of all threads in full, unless idle
};

// Needs the waits of all processes. `cpu` are the profile's samples.
HeldUp find_what_held_up(const profile::Profile& profile, std::span<const profile::Sample> cpu,
                         profile::TimeRange range, Goal goal);

}  // namespace perfgap::causes
