#pragma once

#include "causes/round.h"

namespace perfgap::causes {

struct TimePart {
    std::string_view name;
    stats::Difference difference;
};

// The elapsed time of a run or a request: running first, and then each kind of waiting. Empty unless all launches have
// their waits.
std::vector<TimePart> divide_elapsed_time(const Round& round);

// Of all entries, or of one part's.
stats::Difference total_in(const Round& round, const Launches& launches, std::optional<WaitPart> part = std::nullopt);

}  // namespace perfgap::causes
