#pragma once

#include "causes/round.h"

namespace perfgap::causes {

// The ledger says which kinds of memory grew, and the stacks of what is held say who made it. In no order.
std::vector<Cause> memory_causes(const Round& round, const Question& question);

}  // namespace perfgap::causes
