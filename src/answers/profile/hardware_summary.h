#pragma once

#include "profile/profile.h"
#include "report/document.h"

namespace perfgap::answers {

// Adds instructions per cycle, the share of cycles that wait for memory and miss rates, where the profile has the
// events for them. `z` sets the width of their intervals.
void add_hardware_summary(const profile::Profile& profile, double z, report::Document& document);

}  // namespace perfgap::answers
