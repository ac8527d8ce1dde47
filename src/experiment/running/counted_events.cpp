#include "experiment/running/counted_events.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "os/counters/hardware_ratios.h"

namespace perfgap::experiment {
namespace {

std::string metric_of_event(std::string name, bool per_operation) {
    RE2::GlobalReplace(&name, "[^a-z0-9]+", "_");
    return per_operation ? name + "_per_op" : name;
}

}  // namespace

std::vector<os::PerfEvent> parse_counters(const std::string& list) {
    if (to_lower(trim(list)) == "none") return {};
    return os::available_events(split(list, ','));
}

// In a virtual machine each switch between threads would trap to save the counters. Only x86 tells of being in one.
std::vector<os::PerfEvent> default_counters() {
    const std::string cpuinfo = read_file("/proc/cpuinfo");
    const bool bare_metal =
        RE2::PartialMatch(cpuinfo, "(?m)^flags") && cpuinfo.find(" hypervisor") == std::string::npos;
    return bare_metal && !os::this_cpu_family().name.empty() ? os::available_presets() : std::vector<os::PerfEvent>();
}

void add_counted_metrics(Launch& launch, const std::vector<os::PerfEvent>& events,
                         const std::vector<os::EventCount>& counts, std::optional<double> operations) {
    std::map<std::string, double> totals;
    bool shared = false, misses_kernel = false;
    for (size_t i = 0; i < counts.size(); ++i) {
        const std::optional<double> total = counts[i].scaled();
        if (!total) {
            launch.notes.push_back(
                fmt::format("{} never got one of the CPU's counters; count fewer events", events[i].name));
            continue;
        }
        totals[events[i].name] = *total;
        launch.metrics[metric_of_event(events[i].name, operations.has_value())] = *total / operations.value_or(1);
        shared = shared || counts[i].running < counts[i].enabled;
        misses_kernel = misses_kernel || (events[i].in_kernel && !os::may_count_in_kernel());
    }
    if (shared)
        launch.notes.emplace_back("perf events took turns at the CPU's counters, so their counts are scaled up");
    if (misses_kernel)
        launch.notes.emplace_back("perf events are counted in user code only; the kernel's part needs root");
    const os::HardwareRatios ratios = os::hardware_ratios(totals);
    if (ratios.instructions_per_cycle) launch.metrics["ipc"] = *ratios.instructions_per_cycle;
    if (ratios.memory_stall_share) launch.metrics["memory_stall_pct"] = 100 * *ratios.memory_stall_share;
}

std::vector<std::string> counted_metric_names(const std::vector<os::PerfEvent>& events, bool server) {
    Launch example;
    add_counted_metrics(example, events, std::vector(events.size(), os::EventCount{1}),
                        server ? std::optional(1.0) : std::nullopt);
    std::vector<std::string> names;
    names.reserve(example.metrics.size());
    for (const auto& [name, value] : example.metrics) names.push_back(name);
    return names;
}

}  // namespace perfgap::experiment
