#pragma once

#include <vector>

#include "profile/profile.h"

namespace perfgap::answers {

// For each frame, how surely it is the program's own code: 0 for the runtime's, then a well-known library or a gem,
// then any other jar, then the rest. A jar that holds a main method is the program's, and so are those that share its
// packages. It reads the class path if that is still there, and otherwise goes by names alone.
std::vector<uint8_t> ownership_of_frames(const profile::Profile& profile);

}  // namespace perfgap::answers
