#include "base/cgroups.h"

#include <re2/re2.h>

#include <algorithm>
#include <fstream>

#include "base/text.h"

namespace perfgap {
namespace {

bool lists_controller(std::string_view list, std::string_view controller) {
    return std::ranges::count(split(list, ','), controller) > 0;
}

// Version 2 has one hierarchy, which lists no controllers.
std::optional<Path> own_cgroup(const Path& proc, std::string_view controller) {
    static const RE2 entry(R"(\d+:([^:]*):(.*))", RE2::Latin1);
    std::ifstream groups(proc / "cgroup");
    for (std::string line, controllers, group; std::getline(groups, line);) {
        if (!RE2::FullMatch(line, entry, &controllers, &group)) continue;
        if (controller.empty() ? controllers.empty() : lists_controller(controllers, controller)) return group;
    }
    return std::nullopt;
}

// The table of mounts has blanks and backslashes in octal.
Path mount_path(std::string text) {
    for (size_t at = text.find('\\'); at < text.size() && at + 4 <= text.size(); at = text.find('\\', at + 1))
        text.replace(at, 4, 1, static_cast<char>(std::stoi(text.substr(at + 1, 3), nullptr, 8)));
    return text;
}

}  // namespace

std::vector<Path> cgroup_folders(std::string_view controller, const Path& proc) {
    static const RE2 mount(R"(\S+ \S+ \S+ (\S+) (\S+) .* - cgroup(2?) \S* (\S+))", RE2::Latin1);
    std::vector<Path> folders;
    std::ifstream mounts(proc / "mountinfo");
    for (std::string line, top, place, version, options; std::getline(mounts, line);) {
        if (!RE2::FullMatch(line, mount, &top, &place, &version, &options)) continue;
        if (version.empty() && !lists_controller(options, controller)) continue;
        const std::optional<Path> group = own_cgroup(proc, version.empty() ? controller : "");
        // A container mounts only its own part of a hierarchy.
        const Path below = group ? group->lexically_relative(mount_path(top)) : Path();
        if (below.empty() || *below.begin() == "..") continue;
        folders.push_back(mount_path(place));
        for (const Path& part : below) folders.push_back(folders.back() / part);
    }
    return folders;
}

std::optional<double> cpu_quota(const Path& proc) {
    std::optional<double> least;
    for (const Path& folder : cgroup_folders("cpu", proc)) {
        // No limit is "max" in version 2, and -1 in version 1.
        double quota = 0, period = 0;
        std::ifstream(folder / "cpu.max") >> quota >> period;
        std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
        std::ifstream(folder / "cpu.cfs_period_us") >> period;
        if (quota > 0 && period > 0) least = std::min(least.value_or(quota / period), quota / period);
    }
    return least;
}

}  // namespace perfgap
