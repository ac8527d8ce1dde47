#pragma once

#include "experiment/store/manifest.h"
#include "experiment/verdicts/basis.h"
#include "experiment/verdicts/differences.h"

// From an experiment to the question of what causes its gap, and to the launches that help to answer it.
namespace perfgap::experiment {

MetricQuestion question_of(const Experiment& experiment, const Pairing& pairing, const Judgement& subject,
                           const causes::Round& round, const Differences& differences);

// Compares the sides' code, and chooses the methods to follow up. See `Investigator`.
std::map<std::string, Suspects> investigate(Manifest& manifest);

}  // namespace perfgap::experiment
