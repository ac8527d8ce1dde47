#pragma once

#include <span>

#include "experiment/experiment.h"

// Judging whether a server's figures can be trusted.
namespace perfgap::experiment {

// One run of the load generator against one server.
struct Slice {
    double begin = 0, end = 0;  // as os::now gives them
    double throughput = 0, operations = 0;
    std::optional<double> errors, latency, latency_p99;
    double server_cpu = 0;
    double server_run_queue = 0;  // side by side
    Metrics helpers_cpu;
    double load_cpu = 0;
    double busiest_load_thread = 0;  // as a share of one CPU
};

inline constexpr size_t settling_slices = 3;

// Whether the last `settling_slices` differ from those before them by no more than noise, in throughput.
bool throughput_is_level(std::span<const Slice> slices);

// Whether the JIT compiler has next to nothing left to do.
bool compilation_is_quiet(double compile_cpu, double seconds);

// `load_cpus` are those that the generator may use, and `shared` says whether the server uses the same.
bool load_generator_is_saturated(const Slice& total, size_t load_cpus, bool shared);

// As if they were one run without the pauses between them. The 99th percentile is the mean of theirs.
Slice total_of(std::span<const Slice> slices);

}  // namespace perfgap::experiment
