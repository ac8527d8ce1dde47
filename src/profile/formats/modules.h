#pragma once

#include "profile/profile.h"

namespace perfgap::profile {

// Sets each sample's module from its stack and the role of its thread.
void assign_modules(Profile& profile);

// Such as `libz`. The C and C++ libraries allocate for their callers.
NameId library_that_allocated(Profile& profile, StackId stack);

}  // namespace perfgap::profile
