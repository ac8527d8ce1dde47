#pragma once

#include "jit/run.h"
#include "profile/profile.h"

namespace perfgap::jit {

// Fills `run.heat` from the CPU samples within `range`. Frames that do not tell their tier get it from the run's
// compilations, whose times count from `origin`.
void add_heat(CompilerRun& run, const profile::Profile& profile, int64_t origin, profile::TimeRange range = {});

}  // namespace perfgap::jit
