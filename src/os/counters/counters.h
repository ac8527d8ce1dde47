#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "base/file.h"
#include "os/counters/perf_events.h"

// Counts perf events over processes, from outside.
namespace perfgap::os {

struct EventCount {
    uint64_t raw = 0;
    // Nanoseconds for which the event was wanted, and for which it had one of the CPU's few counters.
    uint64_t enabled = 0, running = 0;

    // What it would have counted with a counter of its own. Empty if it never had one.
    std::optional<double> scaled() const;

    EventCount operator+(const EventCount& other) const;
    EventCount operator-(const EventCount& earlier) const;
};

// Both kinds include the threads and processes that start later, and keep the counts of those that have ended.
// They throw an Error that names the cause if an event is unavailable; `why_unavailable` tells beforehand.
class EventCounters {
public:
    // Counts all threads of a running process, from now.
    static EventCounters of_process(pid_t pid, const std::vector<PerfEvent>& events);
    // Counts the commands that a process of one thread is yet to start, each from its exec, and not that process.
    // For a ProcessTree, give its `supervisor()` before `start()`.
    static EventCounters of_commands(pid_t parent, const std::vector<PerfEvent>& events);

    // The totals so far, in the order of the events.
    std::vector<EventCount> read() const;

private:
    EventCounters(const std::vector<pid_t>& threads, const std::vector<PerfEvent>& events, bool from_exec);

    std::vector<std::vector<Descriptor>> counters_;  // by event and thread
};

// Empty if this machine lets this user count the event. Otherwise the cause and its remedy, without the event's name.
std::string why_unavailable(const PerfEvent& event);

// Those of `preset_names` that work here.
std::vector<PerfEvent> available_presets();

// The events that the user named, each once and in lower case; `hardware` stands for the available presets. Throws if
// one is unknown or unavailable.
std::vector<PerfEvent> available_events(const std::vector<std::string_view>& names);

// False if the system lets this user see events only in user code, which is then all that is counted.
bool may_count_in_kernel();

}  // namespace perfgap::os
