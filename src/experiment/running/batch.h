#pragma once

#include "experiment/running/setup.h"

namespace perfgap::experiment {

// The executor for commands that run to their end.
std::vector<Launch> run_batch(ExperimentSetup& shared, const std::vector<Task>& tasks);

}  // namespace perfgap::experiment
