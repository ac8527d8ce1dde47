#pragma once

#include <cstdint>
#include <string_view>

#include "base/file.h"

// The file that agents append to, whose header and locks also steer them.
namespace perfgap::os {

// Makes a file that only its owner may read, in place of any other of that name. A name that the user gave goes through
// a RecordingOutput first.
Descriptor create_recording(const Path& path, std::string_view header);
Descriptor open_recording(const Path& path);

// Whether it is there, and holds more than its header.
bool holds_chunks(const Path& recording);

// Starts or pauses sampling in all JVMs that write to the recording. They follow within `sampling_switch_seconds`.
void set_sampling(const Path& recording, bool on);
inline constexpr double sampling_switch_seconds = 0.25;

// From now on agents stop when the descriptor is closed, however this process ends, or when the file is longer than
// `size_limit`. False, with errno set, if its file system has no locks.
bool attend_agents(const Descriptor& recording, uint64_t size_limit = UINT64_MAX);
// Each writes its last chunk within `sampling_switch_seconds`, and no other starts.
void ask_agents_to_end(const Descriptor& recording);
bool agents_are_writing(const Descriptor& recording);
inline constexpr double longest_wait_for_agents = 10;

}  // namespace perfgap::os
