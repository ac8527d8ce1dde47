#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "base/input.h"
#include "base/text.h"
#include "profile/formats/writers.h"
#include "profile/load.h"

namespace perfgap::profile {

inline Profile load_bytes(std::string_view content) { return read_profile(Input("profile", content, 1 << 30)); }

// Sorted, with bars between the lines.
inline std::string as_collapsed(const Profile& profile, const std::string& event = "cpu") {
    const std::string text = write_collapsed(profile, event);
    std::vector<std::string_view> lines = split_lines(text);
    std::ranges::sort(lines);
    return fmt::format("{}", fmt::join(lines, "|"));
}

}  // namespace perfgap::profile
