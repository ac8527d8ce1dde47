#pragma once

#include "profile/profile.h"

namespace perfgap::profile {

// Earlier versions recorded neither deaths nor when the whole heap was examined. For a profile that has none of
// either, this works out what the differences between its snapshots tell of them.
void infer_lifetimes(Profile& profile);

}  // namespace perfgap::profile
