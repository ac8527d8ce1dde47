#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "experiment/plan.h"
#include "experiment/verdicts/verdict.h"

// In which order launches run, and when to stop.
namespace perfgap::experiment {

// A row of a random Latin square: over blocks 0 to count - 1, and over each such stretch after them, every item takes
// every position once. It depends on nothing but its arguments, so a resumed experiment carries on its square. Orders
// that differ in `stream` are independent.
std::vector<size_t> order_in_block(size_t count, int block, uint32_t seed, uint32_t stream);

struct BlockCounts {
    int blocks = 0;  // complete ones, of either kind or both
    int launches = 0;
    int timed_blocks = 0;
    int profiled_blocks = 0;
    double seconds = 0;
    double block_seconds = 0;  // what the next is expected to take
};

// How many more blocks of each kind are expected. One block can be of both kinds.
struct Outlook {
    int timed = 0;
    int profiled = 0;
    std::set<std::string> not_timed, not_profiled;  // the plan's option sets that need no more

    int blocks() const { return timed > profiled ? timed : profiled; }
};

Outlook outlook(const Plan& plan, const BlockCounts& tally, const std::optional<Standing>& standing, bool has_jvms);

}  // namespace perfgap::experiment
