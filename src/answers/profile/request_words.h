#pragma once

#include <string>

#include "answers/profile/profile.h"

// A request as it is typed in a shell.
namespace perfgap::answers {

// " --thread db --from 2s", or nothing.
std::string filter_words(const ProfileRequest& request);

// Without --thread, --from and --to.
std::string top_command(const ProfileRequest& request);

}  // namespace perfgap::answers
