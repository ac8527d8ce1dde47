#pragma once

#include <string>

#include "profile/profile.h"

// Profiles for other tools. Formats that hold one event get `event`; pprof gets it as its default.
namespace perfgap::profile {

std::string write_collapsed(const Profile& profile, const std::string& event);
std::string write_speedscope(const Profile& profile, const std::string& event);
std::string write_pprof(const Profile& profile, const std::string& event);  // compressed, as pprof expects

// With every event that JFR has a form for; the others are named in `warnings`.
std::string write_jfr(const Profile& profile, std::vector<std::string>& warnings);

}  // namespace perfgap::profile
