#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "base/units.h"
#include "report/estimates.h"
#include "stats/change.h"

// A change in time with its interval, as the benchmark and the replay show it.
namespace perfgap::answers {

inline std::string percent_range(stats::Interval interval) {
    return report::percent_change(0, interval.low, interval.high).range();
}

inline void add_change_columns(report::Table& table, double alpha) {
    using enum report::Audience;
    table.columns.insert(table.columns.end(), {{"change_pct", "change"},
                                               {"low_pct", "", scripts},
                                               {"high_pct", "", scripts},
                                               {"interval", fmt::format("{:g}% CI", 100 - alpha * 100), people}});
}

inline report::Cell time_change_cell(const stats::Change& change, bool significant) {
    report::Cell cell = report::percent(change.fraction, true);
    if (significant) cell.tone = change.fraction > 0 ? report::Tone::bad : report::Tone::good;
    return cell;
}

inline void add_change_cells(std::vector<report::Cell>& row, const stats::Change& change, double alpha,
                             bool significant) {
    const auto [low, high] = change.interval(alpha);
    const report::EstimateCells cells = report::percent_change(change.fraction, low, high);
    row.insert(row.end(), {time_change_cell(change, significant), cells.low, cells.high, cells.interval()});
}

}  // namespace perfgap::answers
