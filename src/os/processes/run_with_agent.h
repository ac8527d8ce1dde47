#pragma once

#include <functional>
#include <string>
#include <vector>

#include "os/agent.h"

namespace perfgap::os {

struct Attendant {
    std::function<void()> before;     // once the recording exists, and before the command starts
    std::function<void()> meanwhile;  // about ten times a second
};

// Runs the command in the foreground and outlives it, whatever signal ends it. Returns the exit code as a shell would.
int run_with_agent(std::vector<std::string> command, const AgentSettings& settings, const Attendant& attendant = {});

}  // namespace perfgap::os
