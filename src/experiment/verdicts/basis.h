#pragma once

#include "causes/round.h"
#include "experiment/verdicts/verdict.h"

namespace perfgap::experiment {

struct MetricQuestion : causes::Question {
    double to_metric = 1;  // turns a cost of the question's basis into the unit of the metric
};

// A question that says which of the evidence can explain a metric, and at what rate, but nothing else yet.
MetricQuestion basis_of(const Experiment& experiment, const Pairing& pairing, const Judgement& subject,
                        const causes::Round& round);

}  // namespace perfgap::experiment
