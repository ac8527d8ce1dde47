#include "os/counters/sampled_counters.h"

#include <linux/perf_event.h>

#include <algorithm>

#include "base/error.h"
#include "os/counters/counters.h"
#include "os/machine.h"
#include "recording/kernel.h"

namespace perfgap::os {
namespace {

bool is_clock(const PerfEvent& event) {
    return event.type == PERF_TYPE_SOFTWARE &&
           (event.config == PERF_COUNT_SW_CPU_CLOCK || event.config == PERF_COUNT_SW_TASK_CLOCK);
}

// Below it, delivering one signal would cause the next.
uint64_t least_period(const PerfEvent& event) {
    const bool is_incessant = event.type == PERF_TYPE_HARDWARE && event.config != PERF_COUNT_HW_CACHE_MISSES &&
                              event.config != PERF_COUNT_HW_BRANCH_MISSES;
    if (is_clock(event) || is_incessant || event.name.starts_with("memory-stalls")) return 100'000;
    return event.is_hardware() ? 1000 : 1;
}

recording::SampledCounter sampled_counter(const PerfEvent& event, std::optional<uint64_t> period) {
    if (const std::string why = why_not_sampled(event); !why.empty()) {
        throw Error("cannot sample on {}: {}", event.name, why);
    }
    if (period && *period < least_period(event)) {
        throw UsageError("the period of {} must be at least {}", event.name, least_period(event));
    }
    recording::SampledCounter counter{.type = event.type,
                                      .in_user = event.in_user,
                                      .in_kernel = event.in_kernel,
                                      .needs_kernel = event.needs_kernel(),
                                      .config = event.config,
                                      .config1 = event.config1,
                                      .config2 = event.config2,
                                      .period = period.value_or(least_period(event) == 1 ? 1 : 0)};
    if (event.name.size() >= counter.name.size()) {
        throw UsageError("the name {} is longer than {} bytes; give its raw code", event.name, counter.name.size() - 1);
    }
    std::ranges::copy(event.name, counter.name.begin());
    return counter;
}

}  // namespace

std::string why_kernel_not_sampled() {
    const std::string release = kernel_release();
    if (recording::can_sample_kernel(release.c_str())) return {};
    return fmt::format("samples in the kernel need {}, and this is {}", recording::kernels_that_can_be_sampled,
                       release);
}

std::string why_not_sampled(const PerfEvent& event) {
    if (event.type == PERF_TYPE_TRACEPOINT)
        return "a sample could set off the tracepoint again; `compare` can count it";
    if (std::string why = why_kernel_not_sampled(); event.needs_kernel() && !why.empty()) return why;
    return why_unavailable(event);
}

std::vector<recording::SampledCounter> sampled_counters(const std::vector<std::string_view>& names,
                                                        std::optional<uint64_t> period) {
    if (names.empty() && period) throw UsageError("--period applies only to perf events; cpu and wall take --interval");
    const std::vector<PerfEvent> events = available_events(names);
    if (events.size() > recording::max_sampled_counters) {
        throw UsageError("at most {} perf events can be sampled at once", recording::max_sampled_counters);
    }
    std::vector<recording::SampledCounter> counters;
    counters.reserve(events.size());
    for (const PerfEvent& event : events) counters.push_back(sampled_counter(event, period));
    return counters;
}

}  // namespace perfgap::os
