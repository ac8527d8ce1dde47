#pragma once

#include <optional>
#include <string>
#include <vector>

// Finds numbers in what a tool printed. Each pattern has one group, and ^ and $ match at each line.
namespace perfgap::experiment {

std::vector<std::string> all_matches(const std::string& text, const std::string& pattern);
std::optional<double> last_number(const std::string& text, const std::string& pattern);
double sum_of(const std::string& text, const std::string& pattern);

// In seconds. `unit` is for a group that has none. Zero is no duration: tools print it for what they did not measure.
std::optional<double> last_duration(const std::string& text, const std::string& pattern, const std::string& unit = "");

}  // namespace perfgap::experiment
