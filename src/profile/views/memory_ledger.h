#pragma once

#include <span>

#include "profile/profile.h"

// What resident memory is used for, over time.
namespace perfgap::profile {

// All processes together, at each time in the range at which one of them was read. Pages that forks share count once.
// Empty if the profile has no such readings.
std::vector<MemoryReading> memory_ledger(const Profile& profile, TimeRange range = {});

// The one with the largest total, of a ledger that is not empty.
const MemoryReading& peak_of(std::span<const MemoryReading> ledger);

// The last before the processes began to end: the one with the most of them in its last tenth, or its last second.
const MemoryReading& last_of(std::span<const MemoryReading> ledger);

// What changed in the second half of a ledger, since the first holds the start-up. It leaves out the collection at the
// end, which is the agent's own doing.
struct LateGrowth {
    double seconds = 0, bytes_before = 0;
    MemoryBytes by_part;  // garbage comes and goes within the heap, so its free part counts with it
};
std::optional<LateGrowth> late_growth(const Profile& profile, std::span<const MemoryReading> ledger);

}  // namespace perfgap::profile
