#pragma once

#include <string>
#include <vector>

#include "profile/views/tally.h"

namespace perfgap::profile {

// The caller of a stack's outermost frame.
inline constexpr std::string_view no_caller = "[start of stack]";

struct Neighbour {
    std::string name;
    SampleTally tally;  // samples whose stack holds this call, counted once under recursion
};

// The direct callers and callees of a symbol, heaviest first.
struct Neighbours {
    std::vector<Neighbour> callers, callees;
};

Neighbours neighbours_of(const Profile& profile, Samples samples, NameId symbol);

}  // namespace perfgap::profile
