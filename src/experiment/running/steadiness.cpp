#include "experiment/running/steadiness.h"

#include <algorithm>
#include <cmath>

namespace perfgap::experiment {

bool throughput_is_level(std::span<const Slice> slices) {
    if (slices.size() < 2 * settling_slices) return false;
    std::vector<double> logs;
    for (const Slice& slice : slices.last(2 * settling_slices)) {
        if (slice.throughput <= 0) return false;
        logs.push_back(std::log(slice.throughput));
    }
    double change = 0;
    for (size_t i = 0; i < settling_slices; ++i) change += (logs[settling_slices + i] - logs[i]) / settling_slices;
    // Second differences are blind to a trend. For noise of s.d. s their mean size is 1.95 s, and `change` has s.d.
    // 0.82 s, so this allows about 1.5 of those. The cap keeps a jump from passing for noise.
    double roughness = 0;
    for (size_t i = 2; i < logs.size(); ++i) roughness += std::abs(logs[i] - 2 * logs[i - 1] + logs[i - 2]);
    return std::abs(change) <= std::clamp(0.6 * roughness / (logs.size() - 2), 0.02, 0.08);
}

bool compilation_is_quiet(double compile_cpu, double seconds) { return compile_cpu <= 0.05 * seconds; }

bool load_generator_is_saturated(const Slice& total, size_t load_cpus, bool shared) {
    constexpr double full = 0.9;
    const double seconds = total.end - total.begin;
    const double capacity = full * seconds * load_cpus;
    // A generator made of short processes has no busy thread to show, but keeps a CPU busier than the server does.
    const bool outworks_server = total.load_cpu > 2 * total.server_cpu && total.load_cpu >= full * seconds && shared;
    return total.busiest_load_thread >= full || total.load_cpu >= capacity || outworks_server ||
           (shared && total.load_cpu > total.server_cpu && total.load_cpu + total.server_cpu >= capacity);
}

Slice total_of(std::span<const Slice> slices) {
    Slice total;
    double loaded_seconds = 0;
    for (const Slice& slice : slices) {
        total.end += slice.end - slice.begin;
        total.operations += slice.operations;
        total.server_cpu += slice.server_cpu;
        total.server_run_queue += slice.server_run_queue;
        for (const auto& [name, cpu] : slice.helpers_cpu) total.helpers_cpu[name] += cpu;
        total.load_cpu += slice.load_cpu;
        total.busiest_load_thread += slice.busiest_load_thread / slices.size();
        if (slice.errors) total.errors = total.errors.value_or(0) + *slice.errors;
        loaded_seconds += slice.throughput > 0 ? slice.operations / slice.throughput : slice.end - slice.begin;
    }
    if (total.operations <= 0) return total;
    total.throughput = total.operations / loaded_seconds;
    for (const auto latency : {&Slice::latency, &Slice::latency_p99}) {
        if (!std::ranges::all_of(slices, [&](const Slice& slice) { return (slice.*latency).has_value(); })) continue;
        double sum = 0;
        for (const Slice& slice : slices) sum += *(slice.*latency) * slice.operations;
        total.*latency = sum / total.operations;
    }
    return total;
}

}  // namespace perfgap::experiment
