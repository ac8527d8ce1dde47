#pragma once

#include <map>
#include <string>

#include "base/file.h"

namespace perfgap::os {

using Environment = std::map<std::string, std::string>;

enum class Sampling {
    off,     // the runtime's identity and counters only, at next to no cost
    paused,  // ready to sample once set_sampling says so
    on,
};

struct AgentSettings {
    Path recording;  // every JVM in the process tree appends to this one file
    Sampling sampling = Sampling::on;
    double interval_seconds = 0.010;
    // Running threads move on to the next CPU many times a second, so that launches that run side by side share the
    // luck of each core. The program never sees its affinity or processor count change.
    bool trade_cpus = false;
};

// Starts an empty recording and changes `environment` so that each JVM that inherits it loads the agent.
void inject_agent(const AgentSettings& settings, Environment& environment);

// Starts or pauses sampling in all JVMs that write to the recording. They follow within `sampling_switch_seconds`.
void set_sampling(const Path& recording, bool on);
inline constexpr double sampling_switch_seconds = 0.25;

}  // namespace perfgap::os
