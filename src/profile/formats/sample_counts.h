#pragma once

#include "profile/profile.h"

namespace perfgap::profile {

// Some formats give one number for a stack and do not say what it is: perf's scripts sum up periods, and other tools
// bytes or nanoseconds. Where an event's weights cannot be numbers of samples, this estimates those, and warns.
void recount_samples(Profile& profile, const std::string& event);

}  // namespace perfgap::profile
