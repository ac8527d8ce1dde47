#pragma once

#include <string>
#include <vector>

namespace perfgap::experiment {

// How two commands differ, apart from the code that they name.
struct CommandDifference {
    std::vector<std::string> options_a, options_b;  // of the runtime, which only that command has
    std::vector<std::string> inputs_a, inputs_b;    // likewise: arguments, properties or other variables
    bool inputs_differ = false;                     // if only in their order
};

CommandDifference compare_commands(std::string_view a, std::string_view b);

}  // namespace perfgap::experiment
