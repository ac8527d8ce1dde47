#pragma once

#include "base/input.h"
#include "profile/profile.h"

namespace perfgap::profile {

// Without source lines, a reader may merge frames that differ only in those, which can halve the tree.
enum class Lines : bool { not_needed, wanted };

// Reads a profile, recognising its format by content.
Profile load_profile(const Path& path, Lines lines = Lines::wanted);
Profile read_profile(const Input& input, Lines lines = Lines::wanted);

// Reads only `processes` and `warnings`, which is much quicker. The recording may still be growing.
Profile load_processes(const Path& path);

// The event that the user named or, if `wanted` is empty, the one that the file is mainly about.
std::string choose_event(const Profile& profile, const std::string& wanted, const std::string& file);

// How much each counter grew within the range, summed over the processes and interpolated between readings.
Counters counters_within(const Profile& profile, TimeRange range);

// In seconds, of those that end in the range.
double longest_pause(const Profile& profile, TimeRange range);

}  // namespace perfgap::profile
