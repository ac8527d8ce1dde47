#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "experiment/running/schedule.h"
#include "experiment/store/store.h"
#include "os/waiting.h"
#include "recording/suspects.h"

namespace perfgap::experiment {

// One launch to be made. In batch mode it is never both timed and profiled.
struct Task {
    size_t variant = 0, option_set = 0;
    bool timed = false, profiled = false;
    Path recording;
    // Of a follow-up:
    recording::Suspects suspects;
    bool until_ready = false;  // a server is profiled while it starts, and gets no load
    double deadline = os::forever;

    bool counts() const { return !suspects.counted.empty(); }
};

// Makes the launches at the same time, and returns them in the same order.
using Executor = std::function<std::vector<Launch>(const std::vector<Task>&)>;

struct Status {
    BlockCounts tally;
    int blocks_left = 0;
    std::optional<Standing> standing;
};

struct Observer {
    std::function<void(const Status&)> status = [](const Status&) {};  // at the start and after each block
    std::function<void(size_t done, size_t rounds)> follow_up = [](size_t, size_t) {};  // before each round
    std::function<void(const std::string&)> activity = [](const std::string&) {};
    std::function<void(const std::string&)> tell = [](const std::string&) {};  // a line that stays
    std::function<void(const std::string&)> warn = [](const std::string&) {};
};

// Chooses the suspects by option set, and may set `experiment.code_comparison`.
using Investigator = std::function<std::map<std::string, Suspects>(Manifest&)>;

// Runs blocks until the plan's stopping rule is reached. Whatever it throws, the store has the complete blocks.
void run_blocks(const Plan& plan, Store& store, const Executor& execute, const Observer& observer,
                const Investigator& investigator = {});

// The blocks and then their follow-ups, with real processes, between the plan's setup and teardown.
void run_experiment(const Plan& plan, Store& store, const Observer& observer, const Investigator& investigator);

}  // namespace perfgap::experiment
