#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "os/counters/perf_events.h"
#include "recording/format.h"

namespace perfgap::os {

// What agents need to sample on the named perf events, once in `period` events if that is given. Throws if they cannot.
std::vector<recording::SampledCounter> sampled_counters(const std::vector<std::string_view>& names,
                                                        std::optional<uint64_t> period);

// Empty if this kernel is new enough for agents to sample its own code.
std::string why_kernel_not_sampled();

// Empty if agents can sample on the event here.
std::string why_not_sampled(const PerfEvent& event);

}  // namespace perfgap::os
