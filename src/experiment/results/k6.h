#pragma once

#include <nlohmann/json_fwd.hpp>

#include "experiment/results/request_log.h"

// In all of k6's formats the unit is the HTTP request or, in a test without any, the iteration. Errors are the failed
// requests or the failed checks, whichever are more.
namespace perfgap::experiment {

// From `--out csv` or `--out json`.
class K6Points {
public:
    static bool uses(std::string_view metric);
    void add(std::string_view metric, Instant end, double value);
    LoadResult result(const std::string& file);

private:
    RequestLog requests_, iterations_;
    double failed_requests_ = 0, failed_checks_ = 0;
};

std::optional<LoadResult> read_k6_text(const std::string& text);

// From `--summary-export`, or what `handleSummary` is given.
std::optional<LoadResult> read_k6_summary(const nlohmann::json& summary);

}  // namespace perfgap::experiment
