#pragma once

#include <functional>
#include <optional>
#include <set>

#include "causes/round.h"
#include "experiment/verdicts/verdict.h"
#include "profile/event_changes.h"

namespace perfgap::experiment {

// The profiles of one pairing.
struct Explanation {
    causes::Round natural;
    std::optional<causes::Round> isolated;  // from the follow-up launches
    profile::EventTallies events;
    stats::Estimate total_change;  // of CPU time per operation, measured without the profiler; NaN if it was not
};

struct RecordingWarnings {
    std::set<std::string> lines;
    std::set<std::string> of_processes;  // what one process says, most others say too, and once is enough
};

// Lets other analyses see each usable recording while it is in memory. `side` is 0 for A and 1 for B.
using RecordingVisitor = std::function<void(size_t side, const profile::Profile&, profile::TimeRange)>;

// Empty unless both sides have a usable recording. What was wrong with any recording is added to `warnings`.
std::optional<Explanation> explain(const Experiment& experiment, const Pairing& pairing, const Series& subject,
                                   RecordingWarnings& warnings, const RecordingVisitor& visit = {});

}  // namespace perfgap::experiment
