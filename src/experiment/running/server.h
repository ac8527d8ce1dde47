#pragma once

#include "experiment/running/setup.h"

namespace perfgap::experiment {

// The executor for servers under load. Those that run side by side go through each phase in the same seconds.
std::vector<Launch> run_servers(ExperimentSetup& shared, const std::vector<Task>& tasks);

}  // namespace perfgap::experiment
