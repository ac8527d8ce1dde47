#pragma once

#include <optional>
#include <vector>

#include "base/file.h"

// The limits that control groups, of version 1 or 2, put on this process. `proc` is its folder in /proc.
namespace perfgap {

// The folders of its groups and of all their visible ancestors, whose limits apply too.
std::vector<Path> cgroup_folders(std::string_view controller, const Path& proc = "/proc/self");

// How many CPUs' worth of time it may use.
std::optional<double> cpu_quota(const Path& proc = "/proc/self");

}  // namespace perfgap
