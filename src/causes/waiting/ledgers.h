#pragma once

#include "causes/waiting/trace.h"
#include "profile/costs.h"

namespace perfgap::causes {

using Launches = std::vector<profile::Costs::Launch>;

struct WaitingWanted {
    Goal goal = Goal::run;
    double shortest_stall = 0;  // in seconds; 0 if the tail is not asked about
};

struct PauseTally {
    double count = 0, seconds = 0;
    bool is_collection = false;
};

// Elapsed time on the call tree, for each launch. Waits have the modules of their `WaitPart`.
struct WaitingLedgers {
    // These are empty unless all launches have their waits.
    Launches held_up;
    Launches holders;    // its waits for locks and pools; an entry's module is the method that gave them up
    Launches stalls;     // its long waits and pauses, each weighed by its length as well
    Launches all_waits;  // of a run, also on threads that held nothing up

    Launches shared;  // a run's CPU time and waits for locks, for where `held_up` is empty
    std::vector<std::map<std::string, PauseTally>> pauses;  // by their cause; in a run, or in a second under load
};

// The CPU samples, with the collector's moved to the stack of the thread that asked for the collection, if one did.
// Empty where none did.
std::vector<profile::Sample> with_called_collections(const profile::Profile& profile);

// As CostReader::read, for such samples.
profile::Costs::Launch read_with_parts(profile::Costs& costs, profile::CostReader& reader,
                                       std::span<const profile::Sample> samples, const profile::Work& work);

// Both add a launch. The first returns the waits that held it up.
std::vector<profile::Sample> add_waiting(WaitingLedgers& ledgers, profile::Costs& costs, profile::CostReader& reader,
                                         const profile::Profile& profile, std::span<const profile::Sample> cpu,
                                         const profile::Work& work, const WaitingWanted& wanted);
void add_pauses(WaitingLedgers& ledgers, const profile::Profile& profile, const profile::Work& work);

// On a busy machine all code takes longer than its CPU time. This charges the code for as much of that as both sides
// have, and leaves the rest in WaitPart::cpu_queue.
Launches with_usual_cpu_queue(Launches held_up, size_t launches_a, const Names& names);

}  // namespace perfgap::causes
