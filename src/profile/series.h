#pragma once

#include <functional>
#include <string>
#include <vector>

#include "profile/load.h"
#include "profile/views/filter.h"

// Several files where one profile is wanted.
namespace perfgap::profile {

// One file of any format, or several recordings. Those are added up, and the files of a continuous one are joined.
Profile load_profiles(const std::vector<std::string>& paths, Lines lines = Lines::wanted);

// That function, or one that has the files at hand.
using Loader = std::function<Profile(const std::vector<std::string>& paths, Lines lines)>;

// A profile's `epoch`, where it states none: from the time in the names of rotated files, or else from when the files
// were last written.
int64_t epoch_of_files(const std::vector<std::string>& files, TimeRange span);

// The same, with only the samples that pass.
Profile load_filtered(const std::vector<std::string>& files, const Filter& filter, Lines lines = Lines::not_needed);

// The same, and unless `with_idle`, without the `wall` samples of idle threads.
struct ShownProfile {
    Profile profile;
    double idle_seconds = 0;  // that passed the filter and were left out
};
ShownProfile load_shown(const std::vector<std::string>& files, const Filter& filter, bool with_idle,
                        Lines lines = Lines::not_needed, const Loader& load = load_profiles);

// For messages and titles: the first, and how many more.
std::string describe_files(const std::vector<std::string>& files);

bool is_of_ruby_alone(const Profile& profile);

// Puts the files of each continuous recording together, and leaves any other alone. Gives indexes into `files`.
std::vector<std::vector<size_t>> group_by_launch(const std::vector<std::string>& files);

}  // namespace perfgap::profile
