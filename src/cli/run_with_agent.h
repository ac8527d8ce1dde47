#pragma once

#include <string>
#include <vector>

#include "os/agent.h"

namespace perfgap::cli {

// Runs the command in the foreground and outlives it, whatever signal ends it. Returns the exit code as a shell would.
int run_with_agent(std::vector<std::string> command, const os::AgentSettings& settings);

}  // namespace perfgap::cli
