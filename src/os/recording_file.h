#pragma once

#include <string_view>

#include "base/file.h"

namespace perfgap::os {

// Makes a file that only its owner may read, in place of any other of that name.
Descriptor create_recording(const Path& path, std::string_view header);

// Starts or pauses sampling in all JVMs that write to the recording. They follow within `sampling_switch_seconds`.
void set_sampling(const Path& recording, bool on);
inline constexpr double sampling_switch_seconds = 0.25;

}  // namespace perfgap::os
