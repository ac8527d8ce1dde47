#pragma once

#include "profile/profile.h"

namespace perfgap::profile {

// Sets each sample's module from its stack and the role of its thread.
void assign_modules(Profile& profile);

}  // namespace perfgap::profile
