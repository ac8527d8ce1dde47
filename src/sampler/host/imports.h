#pragma once

#include <string_view>
#include <vector>

#include "sampler/stacks/loaded_library.h"

// Sends the calls that libraries make of each other through the agent. The agent's own calls stay as they are, so a
// replacement reaches the original by its name.
namespace perfgap::sampler {

// Makes the library call `function` wherever it calls the one it imports by that name. False if there is none.
bool redirect_import(const LoadedLibrary& library, std::string_view name, void* function);

struct Replacement {
    template <typename Function>
    Replacement(std::string_view replaced, Function* by) : name(replaced), function(reinterpret_cast<void*>(by)) {}

    std::string_view name;
    void* function;
};

// Replaces functions for the whole process, as if the agent had been preloaded: for the libraries that are there, for
// those to come, from their initialisers on, and for dlsym. Each name may be replaced only once.
void interpose(const std::vector<Replacement>& replacements);

}  // namespace perfgap::sampler
