#pragma once

#include <map>

#include "experiment/results/measurements.h"

// What JMH's three formats share, so that a benchmark has one name in all of them.
namespace perfgap::experiment {

struct JmhBenchmark {
    std::string name;
    std::string mode;  // thrpt, avgt, sample or ss
    int threads = 1;
    std::map<std::string, std::string> parameters;
};

// `secondary` is empty for the score, or names a profiler's result such as gc.alloc.rate.norm.
// `forks` holds each fork's iterations.
Measurement jmh_measurement(const JmhBenchmark& benchmark, std::string_view secondary, const std::string& unit,
                            std::vector<std::vector<double>> forks);

// A benchmark that ran in two modes has results of one name as a rate and as a time. The later gets its mode's name
// too.
void add_jmh_measurement(Measurement measurement, Measurements& into);

// Adds one row of JMH's summary, whose name may end in `:secondary`.
void add_jmh_summary(JmhBenchmark benchmark, const std::string& unit, const std::string& score, Measurements& into);

std::string jmh_summary_warning(const std::string& file);

}  // namespace perfgap::experiment
