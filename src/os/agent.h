#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/file.h"
#include "os/recording_file.h"
#include "recording/suspects.h"

namespace perfgap::os {

using Environment = std::map<std::string, std::string>;

enum class Sampling {
    off,     // the runtime's identity and counters only, at next to no cost
    paused,  // ready to sample once set_sampling says so
    on,
};

struct AgentSettings {
    Path recording;  // every JVM and Ruby in the process tree appends to this one file
    Sampling sampling = Sampling::on;
    double interval_seconds = 0.010;
    // Running threads move on to the next CPU many times a second, so that launches that run side by side share the
    // luck of each core. The program never sees its affinity or processor count change.
    bool trade_cpus = false;
    std::string events = "cpu";           // with commas between
    uint64_t alloc_interval = 512 << 10;  // mean bytes between allocation samples; 0 takes every object
    int min_age = 1;                      // of the objects in snapshots of the live heap
    double duration_seconds = 0;          // after which each agent stops; 0 for never
    // `exception` then misses rethrows and exceptions without a stack trace, but does not slow the program's code.
    bool exceptions_as_made = false;
    bool seek_peak = false;       // of `live`, by collections of the whole heap that take up to a quarter of the time
    bool collect_at_end = false;  // for `live`, even if the program goes on
    // If not 0, `recording` is the Spool of a continuous recording with this id, whose parts last that long at most.
    uint64_t series = 0;
    double part_seconds = 0;
    std::optional<uint64_t> period;  // events between the samples of a perf event
    recording::Suspects suspects;
};

Path installed_agent();

// The bytes that a recording starts with, from which agents take their settings. Throws a UsageError if one is wrong.
std::string recording_header(const AgentSettings& settings);

// Starts an empty recording and changes `environment` so that each JVM and Ruby that inherits it loads its agent.
void inject_agent(const AgentSettings& settings, Environment& environment);

// A shell command that sets LD_PRELOAD, as to try another allocator, would let the agent into that side in another way.
// This adds the agents' loader to what it sets, if `environment` has the loader.
std::string keeping_loader(std::string command, const Environment& environment);

}  // namespace perfgap::os
