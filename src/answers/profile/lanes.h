#pragma once

#include "answers/profile/profile_view.h"

namespace perfgap::answers {

std::string_view name_of_wait(profile::WaitKind kind);

// Resident memory, pauses and each thread, over the range that the view's filter leaves.
report::Figure lanes_figure(const ProfileView& view);

}  // namespace perfgap::answers
