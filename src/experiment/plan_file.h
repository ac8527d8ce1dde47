#pragma once

#include "base/file.h"
#include "experiment/plan.h"

namespace perfgap::experiment {

// Reads a TOML plan. An unknown key or a wrong type is an error that gives the line.
Plan read_plan(const Path& path);

}  // namespace perfgap::experiment
