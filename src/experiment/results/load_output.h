#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

// What load generators print.
namespace perfgap::experiment {

// Above the first share of failed requests a gate does not pass, and above the second a launch is invalid.
inline constexpr double negligible_error_share = 0.001, tolerable_error_share = 0.01;

struct LoadResult {
    double throughput = 0;
    std::optional<double> operations;  // attempted, so including errors
    std::optional<double> errors;
    std::optional<double> latency, latency_p99;  // in seconds; `latency` is the mean
    double throughput_step = 0;                  // how coarse it is, where times were written in whole seconds
};

// RE2 patterns whose first group is a number. The last match counts. A latency is in milliseconds unless the group
// ends with a unit.
struct LoadPatterns {
    std::string throughput, operations, errors, latency, latency_p99;
};

// Reads wrk, ab, hey, oha, k6, Locust or JMeter's summariser; the patterns that are given take precedence. Empty if no
// throughput is found. Throws if a pattern matches something that is not a number.
std::optional<LoadResult> read_load_output(const std::string& text, const LoadPatterns& patterns = {});

std::optional<LoadResult> read_load_json(const nlohmann::json& report);  // of k6 or oha

// Returns the pattern, or throws a UsageError if it is invalid or has fewer groups.
std::string checked_pattern(std::string pattern, int groups);

// Whether the pattern matches anywhere, with ^ and $ at each line.
bool log_matches(const std::string& text, const std::string& pattern);

}  // namespace perfgap::experiment
