#pragma once

#include "causes/waiting/parts.h"
#include "causes/waiting/timelines.h"
#include "profile/idle.h"

namespace perfgap::causes {

// What is waited for: the end of a run, or each request to a server.
enum class Goal { run, requests };

// The part of one wait or pause that held the work up.
struct Delay {
    WaitPart part = WaitPart::io;
    double seconds = 0;
    double length = 0;  // of the whole wait or pause
    double chance = 1;  // that it was recorded
    profile::ThreadId thread{};
    profile::StackId stack{};
    NameId holder{};  // the method in which another thread gave up what was waited for
};

// Follows the threads that hold up the goal. A thread that waits for another is replaced by that one for as long.
struct Trace {
    // How many times each sample of a timeline counts: as work, and because it held Ruby's lock.
    struct Counted {
        std::vector<double> directly, as_holder;
    };

    std::vector<Counted> counted;  // by timeline
    std::vector<Delay> delays;
    std::vector<double> paused;  // the seconds by which each of Profile::pauses held the work up
};

Trace trace(const profile::Profile& profile, const Timelines& lines, const std::vector<OwnFrames>& own,
            const profile::IdleWaits& idle, Goal goal);

}  // namespace perfgap::causes
