#include <algorithm>

#include "experiment/running/batch.h"
#include "experiment/running/follow_up.h"
#include "experiment/running/server.h"
#include "experiment/scores/jmh_forks.h"

namespace perfgap::experiment {
namespace {

class WholeExperiment {
public:
    WholeExperiment(Plan plan, Store& store, const Observer& observer, const Investigator& investigator)
        : plan_(std::move(plan)),
          store_(store),
          experiment_(store.manifest().experiment),
          observer_(observer),
          investigator_(investigator) {}

    void run() {
        try {
            run_all_blocks();
        } catch (const FoundJmh&) {
            shared_->seeks_jmh = false;
            adapt_to_jmh(plan_, *shared_, experiment_);
            run_all_blocks();
        }
        const bool had_blocks_to_run = shared_.has_value();
        if (needs_follow_up(plan_, store_.manifest())) {
            try {
                set_up();
                follow_up(plan_, store_, [&](const auto& tasks) { return launch(tasks); }, observer_, investigate_);
            } catch (const std::exception& error) {
                warn_of_no_follow_up(observer_, error);
            }
        }
        // A teardown that only the follow-ups needed is left to the destructor, which warns instead of failing.
        if (had_blocks_to_run) shared_->tear_down();
    }

private:
    void set_up() {
        if (shared_) return;
        shared_.emplace(plan_, observer_);
        shared_->seeks_jmh =
            store_.manifest().tally.blocks == 0 && plan_.goes_by_scores() && plan_.score_pattern.empty();
        if (experiment_.runs_jmh) adapt_to_jmh(plan_, *shared_, experiment_);
    }

    void run_all_blocks() {
        // Setting up is not part of any block's time, and is left out when a resumed experiment has nothing to do.
        Observer setting_up = observer_;
        setting_up.status = [&](const Status& status) {
            observer_.status(status);
            if (status.blocks_left > 0) set_up();
            if (shared_ && status.tally.blocks > 0) shared_->seeks_jmh = false;
        };
        run_blocks(plan_, store_, [&](const auto& tasks) { return launch_in_block(tasks); }, setting_up, investigate_);
    }

    std::vector<Launch> launch(const std::vector<Task>& tasks) {
        return (plan_.server() ? run_servers : run_batch)(*shared_, tasks);
    }

    std::vector<Launch> launch_in_block(const std::vector<Task>& tasks) {
        try {
            return launch(tasks);
        } catch (const JobFailure& failure) {
            // Side by side, one JMH refuses to run before the other has forked.
            const bool was_locked_out = std::string_view(failure.what()).find("the JMH lock") != std::string_view::npos;
            if (shared_->seeks_jmh && plan_.side_by_side && was_locked_out) throw FoundJmh();
            // Kept, so that resuming until no launch fails does not pass a gate.
            const auto is_its_task = [&](const Task& task) { return role_of(plan_, task) == failure.role; };
            if (std::ranges::any_of(tasks, is_its_task)) {
                experiment_.failed_sides.insert(failure.role);
                store_.save();
            }
            throw;
        }
    }

    // The stopping rule and the follow-ups often ask about the same launches.
    std::map<std::string, Suspects> investigate_once(Manifest& manifest) {
        const size_t launches = experiment_.launches.size() + experiment_.follow_ups.size();
        if (launches != investigated_) {
            observer_.activity("looking for the cause");
            suspects_ = investigator_(manifest);
            investigated_ = launches;
        }
        return suspects_;
    }

    Plan plan_;
    Store& store_;
    Experiment& experiment_;
    const Observer& observer_;
    const Investigator& investigator_;
    const Investigator investigate_ = [this](Manifest& manifest) { return investigate_once(manifest); };
    std::optional<ExperimentSetup> shared_;
    std::map<std::string, Suspects> suspects_;
    size_t investigated_ = 0;
};

}  // namespace

void run_experiment(const Plan& plan, Store& store, const Observer& observer, const Investigator& investigator) {
    WholeExperiment(plan, store, observer, investigator).run();
}

}  // namespace perfgap::experiment
