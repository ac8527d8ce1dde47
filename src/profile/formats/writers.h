#pragma once

#include <string>

#include "profile/profile.h"

// Profiles for other tools. Formats that hold one event get `event`; pprof gets it as its default.
namespace perfgap::profile {

std::string write_collapsed(const Profile& profile, const std::string& event);
std::string write_speedscope(const Profile& profile, const std::string& event);

// These two state when the samples were taken: in `span`, or else in the profile's whole span.

// Compressed, as pprof expects.
std::string write_pprof(const Profile& profile, const std::string& event, std::optional<TimeRange> span = {});

// With every event that JFR has a form for; the others are named in `warnings`.
std::string write_jfr(const Profile& profile, std::vector<std::string>& warnings, std::optional<TimeRange> span = {});

}  // namespace perfgap::profile
