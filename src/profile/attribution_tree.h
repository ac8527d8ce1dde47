#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "base/hash.h"
#include "profile/attribution.h"

// Questions that attribution asks of the merged call tree. Results are indexed by node or by NameId.
namespace perfgap::profile {

// Whether a node is the outermost frame of its symbol on its stack, so that recursion counts once.
std::vector<bool> outermost_nodes(const Costs& costs);

// For each node, the nearest Java method above it other than itself, or else the nearest other frame.
std::vector<NameId> nearest_callers(const Costs& costs);

// Each symbol's cost in each launch, with all that it calls.
stats::CostMatrix inclusive_costs(const Costs& costs, const std::vector<bool>& outermost);

std::vector<Attribution::NodeCost> with_callees(const Costs& costs, std::vector<Attribution::NodeCost> self);

// Picks, for each symbol, the candidate that was given most weight.
class HeaviestCandidates {
public:
    void add(NameId symbol, NameId candidate, double weight);
    // Weights may be negative; the sum that is farthest from zero wins. NameId::empty where there was no vote.
    std::vector<NameId> winners(size_t symbols) const;

private:
    tsl::robin_map<uint64_t, double, NumberHash> weights_;  // by symbol and candidate
};

}  // namespace perfgap::profile
