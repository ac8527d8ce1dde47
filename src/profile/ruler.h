#pragma once

#include <optional>

#include "profile/costs.h"

// Takes the machine's speed out of the costs of several launches.
namespace perfgap::profile {

struct RulerOptions {
    size_t launches_a = 0;               // the first so many launches are A's
    std::optional<double> true_total_a;  // measured without the profiler; all costs are scaled to match it
    bool use_ruler = true;
    // Where the work is not known and the launches were scaled to one size: the factors that undo that.
    std::vector<double> as_recorded;
    double unseen_a = 0;  // the most of the true total that lies outside the recordings, such as Ruby's own start
};

struct Ruler {
    stats::Design plain;
    stats::Design ruled;          // the same, where no ruler could be made or trusted
    bool is_used = false;         // the machine's speed was scaled away, and with it any slowdown of everything alike
    bool is_as_recorded = false;  // some code costs the same in the files as they are, so they hold the same work
};

Ruler make_ruler(const Costs& costs, const RulerOptions& options);

// Given work is taken at its word where a machine's speed does not scale the event, and with one launch a side, which
// cannot tell a slower machine from a slower program.
inline bool needs_ruler(std::string_view event, Unit unit, bool work_is_known, bool has_replicates) {
    const bool depends_on_speed = unit != Unit::bytes && !has_class(event);
    return !work_is_known || (has_replicates && depends_on_speed);
}

}  // namespace perfgap::profile
