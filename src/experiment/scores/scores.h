#pragma once

#include "experiment/experiment.h"
#include "experiment/plan.h"
#include "os/processes/process_tree.h"

// Programs that measure themselves: JMH, benchmark-ips, and any whose score a pattern finds.
namespace perfgap::experiment {

struct Score {
    std::string benchmark;  // empty for that of a pattern
    Benchmark kind;
    double value = 0;
    profile::TimeRange measured;
    double operations = 0;  // in that time
};

// Empty if the program printed none.
std::vector<Score> read_scores(const Plan& plan, const os::TimedOutput& output, const os::TreeState& run);

// One launch for each of its benchmarks, which the experiment gets to know. A launch without any stays as it is.
std::vector<Launch> split_by_benchmark(Launch launch, Experiment& experiment);

}  // namespace perfgap::experiment
