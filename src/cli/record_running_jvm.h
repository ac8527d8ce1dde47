#pragma once

#include <sys/types.h>

#include "os/agent.h"

namespace perfgap::cli {

// Returns when the settings' duration has passed or the JVM has gone. Ctrl-C ends the recording early, and keeps it.
// Throws if the agent could not go on to the end.
void record_running_jvm(pid_t pid, const os::AgentSettings& settings);

}  // namespace perfgap::cli
