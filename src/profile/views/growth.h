#pragma once

#include <array>
#include <optional>
#include <vector>

#include "profile/views/tally.h"

// Tells a leak from what only looks like one, by when its surviving objects were born. A leak's are spread over the
// run, a full cache's are recent, and start-up's are early. docs/internals/leaks.md gives the rules.
namespace perfgap::profile {

// One sampled object. Times are shares of the time that its process was watched, so that processes can be pooled.
struct Life {
    double born = 0;
    double bytes = 0;  // its own
    SampleTally tally;
    double longest = 0;  // of one that has died: how long it can have lived
};

inline constexpr int work_steps = 100;

struct History {
    std::vector<Life> kept, dead;
    double seconds = 0;  // that a time of 1 stands for
    std::array<double, work_steps + 1>
        work{};  // all that one of the processes had allocated, at even steps from 0 to 1
};

enum class Pattern {
    accumulates,  // more and more objects stay
    swells,       // an array, string or table is replaced by ever larger ones
    slight,       // it accumulates, but too little to matter
    start_up,
    levelled_off,
    turns_over,  // new objects take the place of old ones
    late,        // it began too near the end
    too_few,
    unclear,  // between a leak and a cache
};

struct Growth {
    Pattern pattern = Pattern::too_few;
    // In bytes a second, if it accumulates or swells.
    std::optional<WeightEstimate> rate;
    double seconds = 0;  // for which it has done so

    bool is_leak() const { return pattern == Pattern::accumulates || pattern == Pattern::swells; }
};

inline constexpr int64_t least_samples_of_leak = 6;
inline constexpr double least_bytes_of_leak = 64 << 10;

Growth judge_growth(History history, double z);

}  // namespace perfgap::profile
