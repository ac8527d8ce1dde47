#pragma once

#include "profile/profile.h"

namespace perfgap::causes {

struct ElapsedSamples {
    std::vector<profile::Sample> running, waiting;  // for locks
};

// Turns CPU time into wall time where only the waits for locks are known. The program's threads that run or wait for a
// lock at one moment share it. The collector and the runtime get what they leave, and the compiler, which works beside
// the program, gets nothing.
ElapsedSamples share_elapsed_time(const profile::Profile& profile, profile::TimeRange range);

}  // namespace perfgap::causes
