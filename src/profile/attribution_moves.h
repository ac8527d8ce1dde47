#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "stats/differential.h"

namespace perfgap::profile {

struct Move {
    size_t from = 0, to = 0;     // rows
    stats::Difference together;  // significant if the cost changed as well as moved
};

// Cost can move from a row that lost to one that gained if they have a tie in common, such as their caller.
using Tie = std::pair<int, uint64_t>;  // its kind, and what it is to
using TiesOf = std::function<std::vector<Tie>(size_t row, bool lost)>;

// Pairs of tied rows of which one lost about what the other gained, as after a rename or different inlining.
// No row is in two pairs.
std::vector<Move> find_moves(const stats::CostMatrix& costs, const std::vector<stats::Difference>& differences,
                             const stats::Design& design, const TiesOf& ties_of);

}  // namespace perfgap::profile
