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

struct JmhResults {
    std::string unit;
    std::vector<std::vector<double>> forks;  // with their iterations
    double step = 0;
};

// The key is empty for the score, or names a profiler's result such as gc.alloc.rate.norm.
void add_jmh_results(const JmhBenchmark& benchmark, std::map<std::string, JmhResults> results, Measurements& into);

std::string jmh_label(const JmhBenchmark& benchmark);

// Adds one row of JMH's summary, whose name may end in `:secondary`.
void add_jmh_summary(JmhBenchmark benchmark, const std::string& unit, const std::string& score, Measurements& into);

std::string jmh_summary_warning(const std::string& file);

}  // namespace perfgap::experiment
