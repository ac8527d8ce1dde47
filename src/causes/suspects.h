#pragma once

#include "causes/round.h"

namespace perfgap::causes {

// The methods that further launches should look at, the most promising first.
struct Suspects {
    std::vector<std::string> isolated;  // to keep out of line
    std::vector<std::string> counted;
    bool is_settled = false;  // methods explain the gap, or there is neither a gap nor anything to suspect
};

// `is_frugal` leaves it at counting the causes, where those are beyond doubt.
Suspects choose_suspects(const Round& natural, const Question& question, bool is_frugal = false);

}  // namespace perfgap::causes
