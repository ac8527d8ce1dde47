#include "experiment/running/runner.h"

#include <algorithm>
#include <set>

#include "experiment/code/watch.h"
#include "experiment/running/sequential.h"
#include "experiment/scores/scores.h"
#include "experiment/verdicts/evidence.h"
#include "os/waiting.h"
#include "profile/openj9.h"

namespace perfgap::experiment {
namespace {

class BlockRunner {
public:
    BlockRunner(const Plan& plan, Store& store, const Executor& execute, const Investigator& investigator)
        : plan_(plan),
          store_(store),
          manifest_(store.manifest()),
          execute_(execute),
          investigator_(investigator),
          watch_(manifest_.code),
          is_sequential_(!plan.stopping.is_given() &&
                         (manifest_.tally.blocks == 0 || manifest_.experiment.sequential)) {
        for (const Launch& launch : manifest_.experiment.launches) remember(launch);
    }

    Status status() {
        // The standing takes time in proportion to the blocks, so among many it is updated after each 2% more.
        const int blocks = manifest_.tally.timed_blocks;
        if (blocks > standing_blocks_ + standing_blocks_ / 50) {
            const double precision = plan_.stopping.precision.value_or(manifest_.experiment.margin);
            standing_ = current_standing(manifest_.experiment, precision);
            standing_blocks_ = blocks;
        }
        more_ = remaining();
        return {manifest_.tally, more_.blocks(), standing_};
    }

    // After `status`.
    void run_block() {
        const bool timed = more_.timed > 0;
        const double began = os::now();
        const bool first = std::exchange(cold_, false) && timed;
        if (first) discard_first_runs();
        const double warm = first_round_kept_ ? began : os::now();
        const bool in_one_launch = plan_.profiles_what_it_times();
        for (const size_t set : order(plan_.option_sets.size(), 0)) {
            const std::string& name = plan_.option_sets[set].name;
            const bool profiled = more_.profiled > 0 && !more_.not_profiled.contains(name);
            const Task kind{.option_set = set,
                            .timed = timed && !more_.not_timed.contains(name),
                            .profiled = profiled && in_one_launch};
            if (kind.timed && first && !plan_.discard && !first_round_kept_) {
                run_round_once_warm(kind);
            } else if (kind.timed || kind.profiled) {
                run_round(kind);
            }
            if (profiled && !in_one_launch) run_round({.option_set = set, .profiled = true});
        }
        if (watch_.check()) store_.save_code();
        if (timed) {
            // Whoever stopped an experiment may have seen its interval, whether it had finished or not.
            manifest_.experiment.extensions += first && manifest_.tally.timed_blocks > 1 ? 1 : 0;
            manifest_.experiment.stopped_by_precision |= plan_.stopping.precision.has_value();
            manifest_.experiment.sequential = is_sequential_;
            manifest_.finished = false;
        }
        // Leaning to the slow side, so that the last block stays within a budget.
        const double ended = os::now();
        store_.commit_block(ended - began, std::max(ended - warm, (ended - warm + manifest_.tally.block_seconds) / 2));
        if (std::exchange(saw_failure_sign_, false) && !plan_.server()) stop_if_one_side_failed();
    }

private:
    // A server's threads may die now and then on either side, so there the report judges all launches together.
    void stop_if_one_side_failed() const {
        for (const Pairing& pairing : pairings_of(manifest_.experiment)) {
            if (const std::string failure = failure_in(manifest_.experiment, pairing); !failure.empty())
                throw Error("{}", failure);
        }
    }

    Outlook remaining() const {
        const auto is_settled = [&](const std::string& option_set) {
            if (!investigator_) return false;
            const std::map<std::string, Suspects> suspects = investigator_(manifest_);
            return !suspects.contains(option_set) || suspects.at(option_set).is_settled;
        };
        if (is_sequential_) return sequential_outlook(plan_, manifest_.experiment, manifest_.tally, is_settled);
        return outlook(plan_, manifest_.tally, standing_, !with_jvms_.empty() || manifest_.tally.blocks == 0);
    }

    std::vector<size_t> order(size_t count, size_t stream) const {
        return order_in_block(count, manifest_.tally.blocks, manifest_.seed, stream);
    }

    void remember(const Launch& launch) {
        if (!launch.jvms.empty()) with_jvms_.emplace(launch.variant, manifest_.experiment.source_of(launch.option_set));
        if (!manifest_.experiment.benchmarks.contains(launch.option_set)) without_score_ = launch.variant;
        if (without_score_.empty() || manifest_.experiment.benchmarks.empty()) return;
        throw Error("a launch of {} printed no score, and another did; to compare wall times, give --metric wall",
                    without_score_);
    }

    // A JVM's first start reads a hundred megabytes that later ones find in memory. Whether the commands start one
    // is known only afterwards, so the first round is kept for use if they don't. A server has its warm-up instead.
    void discard_first_runs() {
        for (size_t set = 0; set < plan_.option_sets.size(); ++set) {
            for (int i = 0; i < plan_.discard.value_or(0); ++i) run_round({.option_set = set, .timed = true}, true);
        }
        if (plan_.discard || plan_.server()) return;
        const Task first{.option_set = order(plan_.option_sets.size(), 0).front(), .timed = true};
        first_round_kept_ = try_round(first, [&](const std::vector<Launch>&) {
            return with_jvms_.empty() || !manifest_.experiment.benchmarks.empty();
        });
    }

    // OpenJ9 fills its shared class cache over the first few starts. One that is filled afresh by every start is a part
    // of what is measured, so the last attempt counts in any case.
    void run_round_once_warm(const Task& kind) {
        constexpr int most_attempts = 4;
        const auto is_cold = [](const Launch& launch) { return profile::is_cold_start(launch.shared_cache_filled); };
        int attempts = 0;
        const auto counts = [&](const std::vector<Launch>& launches) {
            return ++attempts == most_attempts || std::ranges::none_of(launches, is_cold);
        };
        for (bool counted = false; !counted;) counted = try_round(kind, counts);
    }

    // A round that is discarded unless `counts` says otherwise.
    bool try_round(const Task& kind, const std::function<bool(const std::vector<Launch>&)>& counts) {
        std::vector<Launch> launches;
        launch_round(kind, [&](Launch launch) { launches.push_back(std::move(launch)); });
        const bool counted = counts(launches);
        for (Launch& launch : launches) {
            launch.discarded = !counted;
            store_.add(std::move(launch));
        }
        return counted;
    }

    void run_round(const Task& kind, bool discarded = false) {
        if (std::exchange(first_round_kept_, false)) return;
        launch_round(kind, [&](Launch launch) {
            launch.discarded = discarded;
            store_.add(std::move(launch));
            ahead_ = 0;
        });
    }

    // One launch of each variant with one option set.
    void launch_round(const Task& kind, const std::function<void(Launch)>& take) {
        std::vector<Task> tasks;
        const auto launch_tasks = [&] {
            for (Task& task : tasks) task.recording = store_.recording_path(ahead_++);
            for (Launch& launch : execute_(std::exchange(tasks, {}))) {
                watch_.add(launch);
                launch.used_paths.clear();
                saw_failure_sign_ = saw_failure_sign_ || !launch.failure_signs.empty();
                for (Launch& part : split_by_benchmark(std::move(launch), manifest_.experiment)) {
                    remember(part);
                    take(std::move(part));
                }
            }
        };
        ahead_ = 0;
        for (const size_t variant : order(plan_.variants.size(), 1 + 2 * kind.option_set + (kind.timed ? 0 : 1))) {
            const std::pair cell(plan_.variants[variant].name, plan_.option_sets[kind.option_set].name);
            if (!kind.timed && !with_jvms_.contains(cell)) continue;
            tasks.push_back(kind);
            tasks.back().variant = variant;
            if (!plan_.side_by_side) launch_tasks();
        }
        if (!tasks.empty()) launch_tasks();
    }

    const Plan& plan_;
    Store& store_;
    Manifest& manifest_;
    const Executor& execute_;
    const Investigator& investigator_;
    CodeWatch watch_;
    const bool is_sequential_;
    Outlook more_;
    std::string without_score_;                                // a variant
    std::set<std::pair<std::string, std::string>> with_jvms_;  // variant and option set
    std::optional<Standing> standing_;
    int standing_blocks_ = 0;
    bool cold_ = true;
    bool saw_failure_sign_ = false;
    bool first_round_kept_ = false;
    size_t ahead_ = 0;  // launches that were started and are not yet in the store
};

}  // namespace

void run_blocks(const Plan& plan, Store& store, const Executor& execute, const Observer& observer,
                const Investigator& investigator) {
    BlockRunner runner(plan, store, execute, investigator);
    while (true) {
        const Status status = runner.status();
        observer.status(status);
        if (status.blocks_left == 0) break;
        runner.run_block();
        const BlockCounts& tally = store.manifest().tally;
        if (tally.timed_blocks == status.tally.timed_blocks && tally.profiled_blocks == status.tally.profiled_blocks) {
            throw Error("the commands no longer start a JVM or Ruby, so they cannot be profiled");
        }
    }
    store.manifest().finished = true;
    store.save();
}

}  // namespace perfgap::experiment
