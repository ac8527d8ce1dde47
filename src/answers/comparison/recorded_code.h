#pragma once

#include <array>
#include <set>

#include "causes/evidence.h"

namespace perfgap::answers {

// The jars, class folders and Ruby files that one side's recordings name.
struct RecordedCode {
    std::set<Path> paths;
    std::filesystem::file_time_type earliest = std::filesystem::file_time_type::max();  // of the recordings

    void add(const profile::Profile& profile, const Path& recording);
};

// Empty if any of the code is gone, or was written after a recording.
changes::CodeComparison compare_recorded_code(const std::array<RecordedCode, 2>& sides,
                                              const causes::Evidence& evidence);

}  // namespace perfgap::answers
