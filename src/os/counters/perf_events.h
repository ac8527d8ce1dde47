#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// From the names of perf events to their numbers.
namespace perfgap::os {

// The fields are those of perf_event_attr.
struct PerfEvent {
    std::string name;
    uint32_t type = 0;
    uint64_t config = 0, config1 = 0, config2 = 0;
    bool in_user = true, in_kernel = true;

    bool is_hardware() const;
    // It happens only in the kernel, as a context switch does.
    bool needs_kernel() const;
};

// Takes a preset, a generic name of perf ("iTLB-load-misses", "page-faults"), a name of libpfm4, a raw code ("r11c")
// or a tracepoint ("sched:sched_switch"). `:u` or `:k` at the end keeps to user or kernel code. Throws a UsageError if
// the name is unknown, and an Error if it is a preset that this CPU lacks.
PerfEvent find_perf_event(std::string_view name);

inline constexpr std::array<std::string_view, 6> preset_names{"cycles",     "instructions", "memory-stalls",
                                                              "llc-misses", "dtlb-misses",  "itlb-misses"};

// Raw codes of one family of CPUs; 0 where it has no such event or none is known.
struct CpuFamily {
    std::string_view name;
    uint64_t memory_stalls = 0, llc_misses = 0, dtlb_misses = 0, itlb_misses = 0;
};

// From the text of /proc/cpuinfo. Its name is empty if the family is unknown.
CpuFamily cpu_family(std::string_view cpuinfo);
const CpuFamily& this_cpu_family();

// `name` is one of `preset_names`. Misses fall back on the kernel's generic events; stalls have none.
std::optional<PerfEvent> preset_event(std::string_view name, const CpuFamily& family);

}  // namespace perfgap::os
