#pragma once

#include <span>
#include <string>
#include <vector>

#include "experiment/verdicts/judgement.h"

// Whether a change may be released. A gate passes only on evidence.
namespace perfgap::experiment {

// Why the numbers cannot show that all is well, however they came out.
struct Obstacle {
    std::string reason;  // a clause, as in "3 of 10 runs of B failed"
    bool is_failure = false;
};

struct GateRule {
    double tolerated = 0;  // the loss, as a fraction
    double alpha = 0.05;   // that of the judgements
    bool metric_was_named = false;
};

struct GateResult {
    enum Outcome { passed, failed, undecided } outcome = undecided;
    std::string reason;  // a clause
};

// The margin of the verdicts under this gate: what the gate would refuse is never called the same.
double margin_under(std::optional<double> tolerated, double margin);

// Fails if the verdicts' own test shows a loss above the limit. Passes if every primary interval rules one out and
// nothing stands in the way.
GateResult check_gate(std::span<const Judgement> judgements, std::span<const Obstacle> obstacles, const GateRule& rule);

}  // namespace perfgap::experiment
