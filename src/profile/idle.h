#pragma once

#include <set>
#include <span>
#include <utility>

#include "profile/profile.h"

namespace perfgap::profile {

// The places at which a thread waits without holding up any work: for its next task, a connection or its timer.
// docs/reference/profiles.md has the rule, which names no framework. It goes by the whole recording, whatever a filter
// has left of the samples. Without Profile::waits it finds only what a stack alone can tell.
class IdleWaits {
public:
    explicit IdleWaits(const Profile& profile) : IdleWaits(profile, profile.waits) {}
    // For waits that are not the profile's own, in order of their ends.
    IdleWaits(const Profile& profile, std::span<const Wait> waits);

    bool contains(ThreadId thread, StackId stack) const { return places_.contains({thread, stack}); }
    bool contains(const Wait& wait) const { return contains(wait.thread, wait.stack); }

private:
    std::set<std::pair<ThreadId, StackId>> places_;
};

// Drops the `wall` samples of those waits, and returns their seconds.
double drop_idle(Profile& profile);

}  // namespace perfgap::profile
