#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"

namespace perfgap::profile {

enum class RecordingParts { all, processes };

bool is_recording(std::string_view bytes);

// Damaged chunks are skipped with a warning. `file` is for messages.
Profile read_recording(std::string_view bytes, const std::string& file, RecordingParts parts = RecordingParts::all);

}  // namespace perfgap::profile
