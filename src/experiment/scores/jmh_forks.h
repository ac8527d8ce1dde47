#pragma once

#include "experiment/running/setup.h"

// Takes JMH's forks into perfgap's hands, whatever command starts JMH.
namespace perfgap::experiment {

// Ends a first launch, so that the experiment can begin anew.
struct FoundJmh : std::exception {};

bool has_jmh_fork(Job& job);

// Starts each variant until JMH forks, to learn how JMH was started. Where that is through its own main class, the
// variants then become that command with one fork, and the option sets its benchmarks.
void adapt_to_jmh(Plan& plan, const ExperimentSetup& shared, Experiment& experiment);

}  // namespace perfgap::experiment
