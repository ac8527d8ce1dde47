#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "os/agent.h"
#include "os/continuous/continuous_recording.h"

// `record` with rotation. The files are named after `settings.recording`. Both return the exit code.
namespace perfgap::cli {

int record_command_continuously(const std::vector<std::string>& command, const os::AgentSettings& settings,
                                const os::Rotation& rules);
int record_jvm_continuously(pid_t pid, const os::AgentSettings& settings, const os::Rotation& rules);

}  // namespace perfgap::cli
