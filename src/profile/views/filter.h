#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace perfgap::profile {

// Patterns are RE2's and match anywhere in a name.
struct Filter {
    std::optional<std::string> thread;
    std::optional<double> from, to;    // seconds since the first sample
    std::vector<std::string> include;  // each must match a frame of the stack
    std::vector<std::string> exclude;  // none may
};

// Drops the samples that do not pass, and says in the profile's warnings if that is all of them.
void apply_filter(const Filter& filter, Profile& profile);

// From the first sample of any event to just past the last.
TimeRange time_span(const Profile& profile);

}  // namespace perfgap::profile
