#pragma once

#include "causes/round.h"

namespace perfgap::causes {

struct Ranking {
    // Those in the direction of the gap first, significant before not, largest first. No cost is in two.
    std::vector<Cause> causes;
    std::vector<Share> consequences;  // work of the runtime that only follows from the causes
};

// `isolated` may be null.
Ranking rank_causes(const Round& natural, const Round* isolated, const Question& question);

}  // namespace perfgap::causes
