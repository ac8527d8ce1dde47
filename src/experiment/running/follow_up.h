#pragma once

#include "experiment/running/runner.h"

// The launches that follow the blocks, with suspect methods kept out of line or counted.
namespace perfgap::experiment {

// Whether a finished experiment has profiles that were not looked into, or lacks follow-ups that it may now take.
bool needs_follow_up(const Plan& plan, const Manifest& manifest);

// Asks the investigator, makes the launches and stores them. Whatever goes wrong, even an interrupt, is a warning.
void follow_up(const Plan& plan, Store& store, const Executor& execute, const Observer& observer,
               const Investigator& investigator);

void warn_of_no_follow_up(const Observer& observer, const std::exception& cause);

}  // namespace perfgap::experiment
