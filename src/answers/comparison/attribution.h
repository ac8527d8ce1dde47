#pragma once

#include <string>
#include <vector>

#include "profile/event_changes.h"
#include "report/estimates.h"

namespace perfgap::answers {

// One attribution, and the words that a report needs for it.
struct AttributionView {
    const profile::Costs& costs;
    const profile::Attribution& attribution;
    stats::Estimate total_change;  // what the parts and the remainder add up to
    std::string subject;           // "CPU per request"
    std::string a_name, b_name;
    std::string benchmark;
    double alpha = 0.05;
    Unit unit = Unit::seconds;
    bool total_is_measured = false;  // in runs of its own, without the profiler

    std::string amount(double cost) const;
    std::string signed_amount(double cost) const;
    report::EstimateCells cells_of(const stats::Estimate& change) const {
        const auto [low, high] = change.interval(alpha);
        return report::estimate(change.value, low, high,
                                [this](double cost) { return report::Cell{cost, signed_amount(cost)}; });
    }

    // The change that no part explains: noise in the totals, or a slowdown of everything alike.
    stats::Difference remainder(const std::vector<profile::Part>& parts) const;
};

// "CPU time grew by 1.2 s (1.0 to 1.4)."
std::string total_sentence(const AttributionView& view);

// The modules that changed most, for where no method can be named.
std::string module_sentence(const AttributionView& view);

// Always the same tables in the same order, each with a `benchmark` column.
std::vector<report::Table> attribution_tables(const AttributionView& view);

// The waterfall and the differential flame graph.
std::vector<report::Figure> attribution_figures(const AttributionView& view);

// The same for allocations, lock waits and exceptions. `per` is what their amounts refer to, such as " per request".
std::vector<std::string> event_sentences(const AttributionView& view, const std::vector<profile::EventChange>& changes,
                                         const std::string& per, bool with_locks);
std::vector<report::Table> event_tables(const AttributionView& view, const std::vector<profile::EventChange>& changes,
                                        const std::string& per);

// The tables and figures above. `changes` may be null.
report::Document attribution_section(const AttributionView& view, const std::vector<profile::EventChange>* changes,
                                     const std::string& per, bool with_figures);

// `view` with the subject and the unit of a measure.
AttributionView view_of_measure(const AttributionView& view, profile::Measure measure, const std::string& per);

inline constexpr const char* remainder_name = "(not explained)";

}  // namespace perfgap::answers
