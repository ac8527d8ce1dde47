#pragma once

#include "experiment/results/measurements.h"

// One reader per tool. Each returns false if the text is not that tool's, and throws if it is but cannot be read.
namespace perfgap::experiment {

bool read_json_results(std::string_view text, const std::string& file, Measurements& into);  // JMH and hyperfine
bool read_jmh_csv(std::string_view text, const std::string& file, Measurements& into);
bool read_jmh_log(std::string_view text, const std::string& file, Measurements& into);
bool read_go_benchmarks(std::string_view text, const std::string& file, Measurements& into);
bool read_jmeter_samples(std::string_view text, const std::string& file, Measurements& into);  // CSV or XML
bool read_load_results(std::string_view text, const std::string& file, Measurements& into);  // wrk, ab, hey, summariser

}  // namespace perfgap::experiment
