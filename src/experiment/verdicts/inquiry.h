#pragma once

#include "causes/question.h"
#include "experiment/store/manifest.h"
#include "experiment/verdicts/differences.h"

// From an experiment to the question of what causes its gap, and to the launches that help to answer it.
namespace perfgap::experiment {

struct MetricQuestion : causes::Question {
    double to_metric = 1;  // turns a cost of the question's basis into the unit of the metric
};

MetricQuestion question_of(const Experiment& experiment, const Pairing& pairing, const Judgement& primary,
                           const Differences& differences);

// Compares the sides' code, and chooses the methods to follow up. See `Investigator`.
std::map<std::string, Suspects> investigate(Manifest& manifest);

}  // namespace perfgap::experiment
