#include "experiment/running/follow_up.h"

#include <algorithm>

#include "base/units.h"
#include "experiment/running/setup.h"
#include "experiment/scores/scores.h"
#include "os/waiting.h"

namespace perfgap::experiment {
namespace {

using Round = std::vector<Task>;  // one launch of each variant

bool belongs_to(const Launch& launch, const Plan& plan, const Experiment& experiment, const Task& task) {
    return launch.variant == plan.variants[task.variant].name &&
           experiment.source_of(launch.option_set) == plan.option_sets[task.option_set].name;
}

// That of the ordinary launches with the profiler on; 0 if the task's command starts no JVM or Ruby.
double expected_seconds(const Plan& plan, const Experiment& experiment, const Task& task) {
    double seconds = 0, count = 0;
    for (const Launch& launch : experiment.launches) {
        if ((task.until_ready ? launch.jvms.empty() : !launch.profiled) || !belongs_to(launch, plan, experiment, task))
            continue;
        const double under_load = task.until_ready && !launch.load.empty() ? launch.load.back().seconds : 0;
        seconds += std::max(launch.seconds - under_load, 1e-9);
        ++count;
    }
    return count > 0 ? seconds / count : 0;
}

double expected_seconds(const Plan& plan, const Experiment& experiment, const std::vector<Round>& rounds) {
    double total = 0;
    for (const Round& round : rounds) {
        double seconds = 0;
        for (const Task& task : round) {
            const double own = expected_seconds(plan, experiment, task);
            seconds = plan.side_by_side ? std::max(seconds, own) : seconds + own;
        }
        total += seconds;
    }
    return total;
}

// In stretches like blocks, which carry on the experiment's Latin squares. Counting comes last.
std::vector<Round> follow_up_rounds(const Plan& plan, const Manifest& manifest) {
    std::vector<Round> rounds;
    int most_profiles = 0;
    for (const auto& [set, suspects] : manifest.suspects) most_profiles = std::max(most_profiles, suspects.profiles);
    for (int step = 0; step <= most_profiles; ++step) {
        const int block = manifest.tally.blocks + step;
        for (const size_t set : order_in_block(plan.option_sets.size(), block, manifest.seed, 0)) {
            const auto found = manifest.suspects.find(plan.option_sets[set].name);
            if (found == manifest.suspects.end()) continue;
            Task task{.option_set = set};
            if (step < found->second.profiles) task.suspects.isolated = found->second.isolated;
            if (step == most_profiles) task.suspects.counted = found->second.counted;
            task.until_ready = found->second.are_of_start() && step < found->second.profiles;
            task.profiled = task.until_ready || !task.suspects.isolated.empty();
            if (!task.profiled && !task.counts()) continue;
            Round& round = rounds.emplace_back();
            for (const size_t variant : order_in_block(plan.variants.size(), block, manifest.seed, 2 + 2 * set)) {
                task.variant = variant;
                if (expected_seconds(plan, manifest.experiment, task) > 0) round.push_back(task);
            }
            if (round.empty()) rounds.pop_back();
        }
    }
    return rounds;
}

// A program may survive an error that our changes caused, and then do other work than was measured.
void check_like_the_others(const Plan& plan, const Experiment& experiment, const Task& task, const Launch& launch) {
    if (std::ranges::count(launch.doubts, Doubt::too_many_errors) > 0)
        throw Error("too many requests to {} failed", role_of(plan, task));
    for (const std::string& sign : launch.failure_signs) {
        const auto shows_it = [&](const Launch& other) {
            return belongs_to(other, plan, experiment, task) && std::ranges::count(other.failure_signs, sign) > 0;
        };
        if (std::ranges::none_of(experiment.launches, shows_it)) throw Error("{} had {}", role_of(plan, task), sign);
    }
    if (task.profiled && !launch.profiled) throw Error("{} started no JVM or Ruby", role_of(plan, task));
}

double budget_left(const Plan& plan, const Manifest& manifest) {
    return plan.stopping.budget.value_or(os::forever) - manifest.tally.seconds;
}

bool may_launch(const Plan& plan, const Manifest& manifest) {
    return plan.profile && plan.follow_up &&
           expected_seconds(plan, manifest.experiment, follow_up_rounds(plan, manifest)) <= budget_left(plan, manifest);
}

std::vector<FollowUp> launch_follow_ups(const Plan& plan, Store& store, const Executor& execute,
                                        const Observer& observer) {
    Manifest& manifest = store.manifest();
    const double deadline = os::now() + budget_left(plan, manifest);
    std::vector<Round> rounds = follow_up_rounds(plan, manifest);
    std::vector<FollowUp> taken;
    for (size_t done = 0; done < rounds.size(); ++done) {
        observer.follow_up(done, rounds.size());
        const size_t together = plan.side_by_side ? rounds[done].size() : 1;
        for (auto first = rounds[done].begin(); first != rounds[done].end(); first += together) {
            Round tasks(first, first + together);
            for (size_t i = 0; i < together; ++i) {
                tasks[i].recording = store.follow_up_recording(taken.size() + i);
                tasks[i].deadline = deadline;
            }
            std::vector<Launch> launches = execute(tasks);
            for (size_t i = 0; i < together; ++i) {
                if (!tasks[i].profiled) std::filesystem::remove(tasks[i].recording);
                for (Launch& launch : split_by_benchmark(std::move(launches[i]), manifest.experiment)) {
                    check_like_the_others(plan, manifest.experiment, tasks[i], launch);
                    taken.push_back({launch.variant, launch.option_set, tasks[i].suspects.isolated,
                                     std::move(launch.profiled), std::move(launch.calls)});
                }
            }
        }
    }
    if (const std::string change = taken.empty() ? "" : change_in_own_files(manifest.code); !change.empty())
        throw Error("{} since the blocks were run", change);
    return taken;
}

}  // namespace

bool needs_follow_up(const Plan& plan, const Manifest& manifest) {
    if (!manifest.finished || (manifest.tally.profiled_blocks == 0 && !(plan.only_starts() && plan.profile)))
        return false;
    return manifest.inquiry == Inquiry::not_begun ||
           (manifest.inquiry == Inquiry::has_suspects && may_launch(plan, manifest));
}

void follow_up(const Plan& plan, Store& store, const Executor& execute, const Observer& observer,
               const Investigator& investigator) {
    Manifest& manifest = store.manifest();
    try {
        manifest.suspects = investigator(manifest);
        manifest.inquiry = Inquiry::has_suspects;
        store.save_follow_ups();
        if (may_launch(plan, manifest)) {
            manifest.experiment.follow_ups = launch_follow_ups(plan, store, execute, observer);
            // Only now is it known which methods a start runs, and so whose source to look for.
            if (std::ranges::any_of(manifest.experiment.follow_ups, &FollowUp::is_of_start)) investigator(manifest);
            manifest.inquiry = Inquiry::followed_up;
            store.save_follow_ups();
        } else if (const auto rounds = follow_up_rounds(plan, manifest);
                   plan.profile && plan.follow_up && !rounds.empty()) {
            observer.warn(fmt::format("the budget leaves no time for the follow-up launches, which take about {}",
                                      format_seconds(expected_seconds(plan, manifest.experiment, rounds))));
        }
    } catch (const std::exception& error) {
        manifest.experiment.follow_ups.clear();
        manifest.inquiry = std::min(manifest.inquiry, Inquiry::has_suspects);
        warn_of_no_follow_up(observer, error);
    }
}

void warn_of_no_follow_up(const Observer& observer, const std::exception& cause) {
    observer.warn(fmt::format("the follow-up launches are left out, which changes no verdict: {}", cause.what()));
}

}  // namespace perfgap::experiment
