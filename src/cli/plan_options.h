#pragma once

#include "cli/comparison.h"
#include "experiment/plan.h"

// What `compare` and `bisect` share.
namespace perfgap::cli {

struct PlanOptions {
    std::vector<std::string> commands, names, stops;
    std::string plan_file, out;
    experiment::StoppingRule stopping;
    bool side_by_side = false, one_at_a_time = false, no_profile = false, no_follow_up = false;
    bool higher_is_better = false, lower_is_better = false;
    std::vector<std::function<void(experiment::Plan&)>> overrides;
    std::string server_option;  // one that was given and makes sense only with a load
    answers::VerdictRequest verdict;
    VerdictOutput output;
};

void add_plan_options(Command& command, PlanOptions& options);

experiment::Plan make_plan(const PlanOptions& options);
// The arguments are up to two revisions and the one command, which the plan has on both sides.
experiment::Plan make_plan_of_revisions(PlanOptions options, size_t fewest_revisions);

// Says why it ended, if that was by an error or a signal. Returns the exit code.
int run_interruptibly(const std::function<void()>& work);

}  // namespace perfgap::cli
