#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "experiment/code/record.h"
#include "experiment/experiment.h"
#include "experiment/plan.h"
#include "experiment/running/schedule.h"

namespace perfgap::experiment {

// How far the cause has been looked into since the last block.
enum class Inquiry { not_begun, has_suspects, followed_up };

// All that a run directory knows besides its launches.
struct Manifest {
    std::string id;  // random, and so the same only in a copy
    // Whatever decides what is measured, by what it is called in messages, with secrets masked.
    std::map<std::string, std::string> design;
    // Of the design with its masked values. Sixteen bits notice a change but do not give a password away.
    uint16_t fingerprint = 0;
    uint32_t seed = 0;
    BlockCounts tally;
    int launch_files = 0;    // so many of the first launches have a file each, as they had up to version 3
    bool finished = false;   // the stopping rule was reached
    bool automatic = false;  // perfgap chose the directory, and may delete it when it is old
    Experiment experiment;
    CodeRecord code;
    Inquiry inquiry = Inquiry::not_begun;
    std::map<std::string, Suspects> suspects;  // by the plan's option set
    std::string patch;                         // git's diff of the sides' sources, if they are revisions; not stored
};

// Of an experiment that has not run yet.
Manifest manifest_for(const Plan& plan);

// Names the first thing in which the designs differ; empty if there is none.
std::string design_difference(const Manifest& first, const Manifest& second);

}  // namespace perfgap::experiment
