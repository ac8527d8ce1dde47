#pragma once

#include "experiment/stage.h"

namespace perfgap::experiment {

// The executor for commands that run to their end.
std::vector<Launch> run_batch(Stage& stage, const std::vector<Task>& tasks);

}  // namespace perfgap::experiment
