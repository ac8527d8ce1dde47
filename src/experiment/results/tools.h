#pragma once

#include <nlohmann/json_fwd.hpp>

#include "experiment/results/csv_cells.h"
#include "experiment/results/measurements.h"

// One reader per format. Each returns false if the input is not in that format, and throws if it is but cannot be read.
namespace perfgap::experiment {

// JMH, hyperfine, benchmark-ips, k6 and oha.
bool read_json_results(std::string_view text, const std::string& file, Measurements& into);
bool read_ips_json(const nlohmann::json& results, Measurements& into);
bool read_k6_points(std::string_view text, const std::string& file, Measurements& into);
nlohmann::json parse_json(std::string_view text, const std::string& file);  // within the limits of size and depth

bool read_jmh_log(std::string_view text, const std::string& file, Measurements& into);
bool read_go_benchmarks(std::string_view text, const std::string& file, Measurements& into);
bool read_ips_text(std::string_view text, const std::string& file, Measurements& into);
bool read_ruby_benchmark(std::string_view text, const std::string& file, Measurements& into);
bool read_jmeter_xml(std::string_view text, const std::string& file, Measurements& into);
bool read_load_summary(std::string_view text, const std::string& file, Measurements& into);

bool read_jmh_csv(const csv::Sheet& sheet, Measurements& into);
bool read_jmeter_csv(const csv::Sheet& sheet, Measurements& into);
bool read_load_table(const csv::Sheet& sheet, Measurements& into);

}  // namespace perfgap::experiment
