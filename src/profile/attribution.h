#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/costs.h"
#include "stats/differential.h"

// Where the difference in cost between two sides lies.
namespace perfgap::profile {

struct Part {
    std::string name;
    std::string module;      // where most of a symbol's cost is
    std::string caller;      // the caller through which most of its change came
    std::string moved_from;  // a symbol that gave its cost to this one, and is counted in this row
    stats::Difference difference;
    double unlisted_delta = 0;  // the part of a module's change that lies in symbols which the profiles do not list
    std::string type;           // for an event other than CPU time, the class of its object
};

void sort_for_reading(std::vector<Part>& parts);

// Lists are ordered: significant growth, significant savings, then the rest, each largest first.
struct Attribution {
    std::vector<Part> processes, modules, symbols;  // self cost; each adds up to the totals, less what is unlisted
    std::vector<Part> callers;  // each significant symbol, split by the nearest Java method that called it
    std::vector<Part> methods;  // the few Java methods that, with all they call, hold the change most tightly
    double total_a = 0, total_b = 0;
    stats::Estimate total_change;
    bool has_ruler = false;  // the machine's speed was scaled away, and with it any slowdown of everything alike

    struct NodeCost {
        double a = 0, b = 0;
    };
    std::vector<NodeCost> tree;  // self cost, by node of `Costs`
};

struct AttributionOptions {
    size_t launches_a = 0;  // the first so many launches are A's
    double false_discovery_rate = 0.05;
    std::optional<double> true_total_a;  // measured without the profiler; all costs are scaled to match it
    bool use_ruler = true;
};

// Given work is taken at its word where a machine's speed does not scale the event, and with one launch a side, which
// cannot tell a slower machine from a slower program.
inline bool needs_ruler(std::string_view event, Unit unit, bool work_is_known, bool has_replicates) {
    const bool depends_on_speed = unit != Unit::bytes && !has_class(event);
    return !work_is_known || (has_replicates && depends_on_speed);
}

Attribution attribute(const Costs& costs, const AttributionOptions& options);

}  // namespace perfgap::profile
