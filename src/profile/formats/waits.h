#pragma once

#include <tsl/robin_map.h>

#include "profile/profile.h"

// What is left to do with a recording's waits and pauses once all of its chunks have been read.
namespace perfgap::profile {

// Those of one process. A wake may come in an earlier or a later chunk than what it ends.
struct Wakes {
    struct Wake {
        int64_t time = 0;
        ThreadId thread{};
        StackId stack{};
    };
    tsl::robin_map<uint64_t, Wake> by_key;
    // Places in Profile::waits and Profile::thread_starts, each with its key.
    std::vector<std::pair<size_t, uint64_t>> of_waits, of_starts;

    void name_wakers(Profile& profile) const;
};

// Joins the pieces of waits that were cut, and makes `wall` samples of them and of the program's CPU samples.
// `interval_ns` is the time that one such sample counts for.
void finish_waits(Profile& profile, uint64_t interval_ns);

// Adds the longest pause so far to each reading of the counters.
void finish_pauses(Profile& profile);

}  // namespace perfgap::profile
