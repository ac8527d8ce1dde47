#pragma once

#include "profile/profile.h"

// When threads stood still.
namespace perfgap::profile {

// The waits whose samples are left after filters, and that reach into the range. Where a file has no waits of every
// kind, these are the ones that it has samples of, without those of idle threads.
std::vector<Wait> waits_within(const Profile& profile, TimeRange range);

// The longest wait of one kind in one of the program's methods, or the longest pause of one cause.
struct Stall {
    TimeRange time;
    NameId name{};             // the method, or the cause
    std::optional<Wait> wait;  // none for a pause
    // The thread that it waited for, and the method in which that let go. Others that stood in the same line are passed
    // over.
    std::optional<ThreadId> waker;
    NameId waker_method{};
    double count = 0;          // of its like, estimated
    double usual_seconds = 0;  // the median of those at other times; 0 where they are too few

    double seconds() const { return static_cast<double>(time.end - time.begin) / 1e9; }
};

// The longest first. A thread that awaits others for most of the recording does not stall.
std::vector<Stall> find_stalls(const Profile& profile, TimeRange range);

}  // namespace perfgap::profile
