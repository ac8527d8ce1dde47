#pragma once

#include <functional>
#include <vector>

#include "stats/differential.h"

namespace perfgap::profile {

struct Move {
    size_t from = 0, to = 0;  // rows
    stats::Difference together;
};

// Pairs of related rows of which one lost about what the other gained, as after a rename or different inlining.
// No row is in two pairs.
std::vector<Move> find_moves(const stats::CostMatrix& costs, const std::vector<stats::Difference>& differences,
                             const stats::Design& design, const std::function<bool(size_t from, size_t to)>& related);

}  // namespace perfgap::profile
