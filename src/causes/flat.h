#pragma once

#include "causes/round.h"

// Profiles without call stacks, in which nothing can be charged to a caller.
namespace perfgap::causes {

bool is_flat(const Evidence& evidence);

// The symbols that hold much of the gap, and the modules with the rest.
std::vector<Cause> flat_causes(const Round& round, const Question& question);

}  // namespace perfgap::causes
