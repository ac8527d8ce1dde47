#pragma once

#include "causes/round.h"

namespace perfgap::causes {

// The methods that further launches should look at, the most promising first.
struct Suspects {
    std::vector<std::string> isolated;  // to keep out of line
    std::vector<std::string> counted;
};

Suspects choose_suspects(const Round& natural, const Question& question);

}  // namespace perfgap::causes
