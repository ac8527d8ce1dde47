#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/counters/counters.h"

// What the CPU's own counters say about fetching instructions.
namespace perfgap::codecache {

// Above this, Neoverse's event 0x11c means sparse code.
inline constexpr double sparsity_threshold = 0.5;

// For each 1,000 instructions in user code; empty where not counted.
struct FrontEndRates {
    std::optional<double> itlb_misses, sparsity;

    bool is_sparse() const { return sparsity.value_or(0) > sparsity_threshold; }
};

// Instructions first.
std::vector<os::PerfEvent> front_end_events(const os::CpuFamily& family);

FrontEndRates rates_of(std::span<const os::PerfEvent> events, std::span<const os::EventCount> counts);

// Counts those of the events that this machine offers, from now.
class FrontEndCounters {
public:
    explicit FrontEndCounters(pid_t pid);

    FrontEndRates read() const;
    const std::string& why_none() const { return why_none_; }  // empty if it counts

private:
    std::vector<os::PerfEvent> events_;
    std::optional<os::EventCounters> counters_;
    std::string why_none_;
};

}  // namespace perfgap::codecache
