#pragma once

#include <span>
#include <string>
#include <vector>

#include "codecache/layout/layout.h"

namespace perfgap::codecache {

struct Suggestion {
    std::string name;
    std::string options;
    std::string effect;
};

// Options that change the layout. Each flag is one that this JVM has, and they change what it was run with.
std::vector<Suggestion> suggest_options(const profile::Runtime& runtime, const CodeLayout& layout);

// A plan for `compare` that sets the command as it is against each suggestion.
std::string plan_for(const std::string& command, std::span<const Suggestion> suggestions);

}  // namespace perfgap::codecache
