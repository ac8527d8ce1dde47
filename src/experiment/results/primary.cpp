#include "experiment/results/primary.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "experiment/results/csv_columns.h"

namespace perfgap::experiment {
namespace {

void check_is_measured(const std::vector<Series>& all_series, const std::string& metric) {
    std::set<std::string> known;
    for (const Series& series : all_series) known.insert(to_lower(series.metric));
    if (!known.contains(metric))
        throw UsageError("there is no metric '{}'; there are: {}", metric, fmt::join(known, ", "));
}

// The first that measures speed or, failing that, the only one that is no parameter.
std::string likely_primary(const std::vector<Series>& all_series, bool for_gate) {
    std::vector<std::string> measured;
    for (const Series& series : all_series) {
        if (series.traits.measures_speed || series.traits.higher_is_better) return series.metric;
        if (!csv::names_a_parameter(series.metric) && std::ranges::count(measured, series.metric) == 0) {
            measured.push_back(series.metric);
        }
    }
    const bool is_alone =
        std::ranges::count(all_series, all_series[0].metric, &Series::metric) == std::ssize(all_series);
    if (for_gate && measured.size() != 1 && !is_alone) {
        throw UsageError("no column is plainly a time or a rate; say with --metric which the gate is for");
    }
    return measured.empty() ? all_series[0].metric : measured[0];
}

void set_direction(Series& series, const Directions& higher_is_better) {
    const auto given = higher_is_better.find(to_lower(series.metric));
    if (given != higher_is_better.end()) {
        series.traits.higher_is_better = given->second;
        series.traits.direction = Direction::known;
    }
    if (series.traits.direction != Direction::contradictory) return;
    series.flaw = fmt::format(
        "the name '{}' could mean that either way is better; give --lower-is-better or --higher-is-better with it",
        series.metric);
    if (series.primary) throw UsageError("{}", series.flaw);
}

}  // namespace

void mark_primary_and_directions(std::vector<Series>& all_series, const std::optional<std::string>& named,
                                 const Directions& higher_is_better, bool has_gate) {
    const bool has_scores = !named && std::ranges::any_of(all_series, &Series::primary);
    const bool for_gate = has_gate && !has_scores;
    const std::string primary = to_lower(named ? *named : likely_primary(all_series, for_gate));
    check_is_measured(all_series, primary);
    for (const auto& [metric, higher] : higher_is_better) check_is_measured(all_series, metric);
    for (Series& series : all_series) {
        if (!has_scores) series.primary = to_lower(series.metric) == primary;
        set_direction(series, higher_is_better);
    }
}

}  // namespace perfgap::experiment
