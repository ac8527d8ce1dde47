#pragma once

#include <optional>

#include "experiment/experiment.h"
#include "experiment/verdicts/judgement.h"

namespace perfgap::experiment {

// What a sequential experiment runs unless the answer is clear before, and spends most of its error rate on.
inline constexpr int usual_blocks = 10;

// One variant against the baseline, under one option set.
struct Pairing {
    std::string a, b, option_set;
    std::string name;  // empty where the experiment has only this pairing
};

// Without the benchmarks that one of the two lacks.
std::vector<Pairing> pairings_of(const Experiment& experiment);

// Discarded launches and those that errors made invalid do not count.
bool counts(const Launch& launch);

// The values from the blocks in which both sides have the metric.
Series series_of(const Experiment& experiment, const Pairing& pairing, const std::string& metric);

// B's mean less A's, for such a series.
stats::Estimate gap_in(const Series& series);

// The share of the error rate that this look at the data may spend.
Standards standards_of(const Experiment& experiment);

// Every metric of every pairing.
std::vector<Judgement> judge(const Experiment& experiment);

const Judgement& primary_of(std::span<const Judgement> judgements, const Pairing& pairing);

// The gap whose causes are sought: the primary metric's or, where that shows none, one in a server's tail or start.
const Judgement& subject_of(std::span<const Judgement> judgements, const Pairing& pairing);

// More time with no more work means more waiting.
bool gap_is_waiting(const Experiment& experiment, const Pairing& pairing, const Judgement& primary);

// Where the primary metric stands, for the comparison whose interval is widest. Changes are fractions.
struct Standing {
    double change = 0, low = 0, high = 0;
    // Blocks in all that would bring the interval's half-width to `precision`. The precision is reached when this is
    // no more than the blocks that were run.
    int blocks_for_precision = 0;
    std::string metric;
};

// Empty while there are too few blocks for an interval.
std::optional<Standing> current_standing(const Experiment& experiment, double precision);

}  // namespace perfgap::experiment
