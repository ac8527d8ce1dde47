#pragma once

#include "causes/ranking.h"
#include "report/estimates.h"

namespace perfgap::answers {

// A ranking of causes, and the words that a report needs for it.
struct CausesView {
    const causes::Ranking& ranking;
    const causes::Question& question;
    std::string a_name, b_name, benchmark;
    Unit unit = Unit::seconds;  // of the metric
    double to_metric = 1;
    std::string per;  // what counts refer to, such as " per request"
    bool with_sources = false;

    report::Cell amount(double cost) const;  // without a sign, and in time where the metric only follows from that
    report::EstimateCells cells_of(const stats::Estimate& change) const;
    std::optional<double> share_of(double cost) const;  // of the gap, if there is one
    double covered_share() const;                       // by the significant causes; without a gap, 1 for each
};

// The findings, the sentences on them, and the tables `causes` and `changed_methods`.
report::Document causes_section(const CausesView& view);

// Why a cause costs what it does, the weightiest sentence first.
std::vector<std::string> reasons_for(const causes::Cause& cause, const CausesView& view);

// Those of them that are about waits and pauses.
std::vector<std::string> reasons_for_waits(const causes::Cause& cause, const CausesView& view);

// "Tokeniser.read" for a Java method in any package.
std::string short_name(const std::string& method);

}  // namespace perfgap::answers
