#pragma once

#include <span>
#include <vector>

#include "codecache/layout/hits.h"
#include "profile/views/tally.h"

// Samples show where time is spent and not how often calls happen, so a call weighs the time spent in its callee.
namespace perfgap::codecache {

struct Crossings {
    profile::SampleTally known;     // samples whose caller is compiled code in a known region
    profile::SampleTally crossing;  // those of them whose caller lies in another region
    int64_t not_compiled = 0, unknown = 0;
};

Crossings count_crossings(std::span<const Hit> hits);

struct Call {
    uint32_t caller = 0, callee = 0;
    int64_t samples = 0;
};

// Those that cross regions, the heaviest first.
std::vector<Call> crossing_calls(std::span<const Hit> hits);

}  // namespace perfgap::codecache
