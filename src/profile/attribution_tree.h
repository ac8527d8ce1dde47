#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "base/hash.h"
#include "profile/attribution.h"

// Questions that attribution asks of the merged call tree. Results are indexed by node or by NameId.
namespace perfgap::profile {

std::vector<NameId> symbols_by_node(const Costs& costs);

// Whether a node is the outermost with its label on its stack, so that recursion counts once.
std::vector<bool> outermost_nodes(const Costs& costs, std::span<const NameId> labels);

// For each node, the nearest Java method above it other than itself, or else the nearest other frame.
std::vector<NameId> nearest_callers(const Costs& costs);

// The cost of the entries that are `wanted`, with all that it calls, for each node that `row_of` gives a row.
template <typename RowOf, typename Wanted>
stats::CostMatrix inclusive_costs(const Costs& costs, std::span<const Costs::Launch> launches, size_t rows,
                                  RowOf row_of, Wanted wanted) {
    stats::CostMatrix inclusive(rows, launches.size());
    std::vector<stats::Cost> below;
    for (size_t launch = 0; launch < launches.size(); ++launch) {
        below.assign(costs.nodes.size(), {});
        for (const Costs::Entry& entry : launches[launch].entries) {
            if (wanted(entry)) below[entry.node] += entry.cost;
        }
        for (size_t node = below.size() - 1; node > 0; --node) {
            if (below[node].sum == 0) continue;
            below[costs.nodes[node].caller] += below[node];
            if (const size_t row = row_of(node); row != no_row) inclusive[row][launch] += below[node];
        }
    }
    return inclusive;
}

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
