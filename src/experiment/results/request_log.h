#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "experiment/results/load_output.h"
#include "experiment/results/measurements.h"

// A load generator's file is one launch, however many requests it lists.
namespace perfgap::experiment {

void add_load_result(const LoadResult& result, const std::string& file, Measurements& into);

struct Instant {
    double seconds = 0;
    bool is_coarse = false;  // written in whole seconds
};

// A time since 1970 in any unit down to nanoseconds, or a date that starts with its year.
std::optional<Instant> parse_instant(const std::string& text);

class RequestLog {
public:
    void add(Instant start, double seconds);
    void add_errors(double count) { errors_ = errors_.value_or(0) + count; }
    bool empty() const { return seconds_.empty(); }
    LoadResult result(const std::string& file);

private:
    double first_ = stats::infinity, last_ = -stats::infinity;
    bool is_coarse_ = true;
    std::optional<double> errors_;
    std::vector<double> seconds_;
};

}  // namespace perfgap::experiment
