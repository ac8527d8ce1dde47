#pragma once

#include <array>
#include <vector>

#include "codecache/layout/layout.h"
#include "stats/change.h"

// What would packing gain? Stand-ins for the hot methods run at the real methods' offsets, and then packed.
namespace perfgap::codecache {

struct StandInMethod {
    uint64_t as_laid_out = 0;     // its offset from the start of the lowest hot region
    uint64_t packed = 0;          // with the blocks end to end, the hottest first
    std::vector<uint32_t> steps;  // where samples fell, from its start: one for each of its hottest lines, in order
};

// One sample: a method, and the method that had called it.
struct StandInCall {
    uint32_t caller = no_code, callee = 0;
    double weight = 0;  // how often to make it, so that each method's time is in proportion to its samples
};

// No two methods overlap, and all lie within `max_cache_bytes`, whatever the recording says.
struct Script {
    std::vector<StandInMethod> methods;
    std::vector<StandInCall> calls;
    int64_t samples = 0;  // that it stands for
    // Hot methods that shared an address with a hotter one, were too small for a stand-in, or came after a limit.
    size_t left_out = 0;
};

inline constexpr size_t most_stand_ins = 20'000;
inline constexpr uint64_t most_stand_in_bytes = 128 << 20;

Script script_of(const CodeLayout& layout);

// Samples do not tell how many calls in a row go to one method, and the fewer do, the more the layout matters.
inline constexpr std::array<int, 2> calls_in_a_row{1, 16};

struct Replay {
    int repeats = 0;
    double seconds_as_laid_out = 0, seconds_packed = 0;  // for each call
    stats::Change packing;                               // from as laid out to packed
    stats::Change control;                               // from packed to a second packed copy
};

// One for each of `calls_in_a_row`. Every round has fresh memory and a fresh draw of calls.
std::vector<Replay> replay(const Script& script, int rounds, bool huge_pages);

}  // namespace perfgap::codecache
