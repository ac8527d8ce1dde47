#pragma once

#include <vector>

#include "profile/profile.h"

namespace perfgap::causes {

// For each stack, whether it passes through a method by which a well-known server hands a request to the application.
std::vector<bool> stacks_in_handlers(const profile::Profile& profile);

}  // namespace perfgap::causes
