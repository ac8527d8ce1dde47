#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "experiment/verdicts/metrics.h"
#include "stats/change.h"

// Turns two sides' values into verdicts, wherever the values came from.
namespace perfgap::experiment {

// One metric on two sides, with one value per launch.
struct Series {
    std::string metric;
    std::string benchmark;  // names the comparison where there are several
    std::string a_name, b_name;
    MetricTraits traits;
    bool primary = false;
    bool paired = false;  // a[i] and b[i] ran in one block
    std::vector<double> a, b;
    std::string unit;                       // where `traits` do not say
    double rounding_a = 0, rounding_b = 0;  // how far each mean may be off, where the values have few digits
    double alpha_share = 1;                 // of the error rate, where the runs could have stopped at other numbers
    std::string flaw;                       // a clause on why the values allow no verdict
};

stats::Change change_in(const Series& series);

struct Standards {
    double margin = 0.01;
    double alpha = 0.05;       // what the intervals may miss
    double next_alpha = 0.05;  // the same, for a look after more runs
};

enum class Verdict { better, worse, same, unknown };

struct Judgement {
    Series series;
    stats::Change change;
    stats::Interval interval;
    Verdict verdict = Verdict::unknown;
    std::optional<int> more_runs;  // a side, that would decide an unknown verdict

    double p_value(double other = 0) const { return std::min(1.0, change.p_value(other) / series.alpha_share); }
};

// Primary series come first in the result. Verdicts are corrected for the number of primary series, and separately
// for the number of the others.
std::vector<Judgement> judge(std::vector<Series> all_series, const Standards& standards);

inline bool differs(const Judgement& judgement) {
    return judgement.verdict == Verdict::better || judgement.verdict == Verdict::worse;
}

}  // namespace perfgap::experiment
