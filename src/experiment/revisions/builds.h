#pragma once

#include "experiment/revisions/repository.h"
#include "experiment/running/runner.h"

namespace perfgap::experiment {

// A plan whose variants are built revisions. Their folders stay for as long as it does.
struct PlanOfRevisions {
    Plan plan;
    std::string patch;  // from the first to the last
    std::vector<Descriptor> locks;
};

// Builds commits of the repository around the working folder, each in a folder of its own in the user's cache. All
// those folders have paths of one length. The ones that were used longest ago go when they take too much room.
class Builds {
public:
    // The plan's first variant is what runs in each.
    Builds(Plan plan, const Observer& observer);

    Repository& repository() { return repository_; }
    // Throws a JobFailure if a build fails. The names of the variants are the plan's.
    PlanOfRevisions plan_for(const std::vector<Commit>& commits);
    // That the last build took, with its checkout; 0 if none was needed.
    double seconds_of_build() const { return seconds_of_build_; }

private:
    Descriptor build(const Commit& commit, const Path& entry);
    void run_build_command(const Commit& commit, const Path& tree,
                           const std::vector<std::string>& empty_submodules) const;
    void make_room() const;

    const Plan plan_;
    const Observer& observer_;
    Repository repository_;
    Path root_;
    std::string recipe_;  // all but the commit that decides what a build gives
    double seconds_of_build_ = 0;
};

}  // namespace perfgap::experiment
