#pragma once

#include <functional>

#include "experiment/running/schedule.h"

// The stopping rule of a plan that names none: run until the answer is known. docs/internals/method.md has the reasons.
namespace perfgap::experiment {

// Whether the profiles so far leave nothing to find for one of the plan's option sets.
using IsSettled = std::function<bool(const std::string& option_set)>;

Outlook sequential_outlook(const Plan& plan, const Experiment& experiment, const BlockCounts& tally,
                           const IsSettled& is_settled);

}  // namespace perfgap::experiment
