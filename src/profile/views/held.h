#pragma once

#include "profile/views/tally.h"

namespace perfgap::profile {

// What a snapshot has of `live`, or of an event that comes with it.
Samples held_in(const LiveSnapshot& snapshot, recording::Event event);

// The same for the last snapshots of all processes: what they still held, with the stacks that made it. The weights are
// bytes. For `threads` those are the resident part of the stacks, and for `classes` an estimate from their files.
std::vector<Sample> held_at_end(const Profile& profile, recording::Event event);

// As tables name the kind of memory: `heap`, `direct`, `threads`, `classes` or `malloc`.
std::string_view memory_kind(recording::Event event);

}  // namespace perfgap::profile
