#include "experiment/running/sequential.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "experiment/verdicts/gate.h"
#include "experiment/verdicts/memory.h"

namespace perfgap::experiment {
namespace {

constexpr int fewest_blocks = 3;
constexpr std::array later_looks{usual_blocks, 15, 20, 30};
constexpr double seconds_for_later_looks = 600;
constexpr std::array profile_looks{3, 6, 10};

class SequentialRule {
public:
    SequentialRule(const Plan& plan, const Experiment& experiment, const BlockCounts& tally)
        : plan_(plan),
          experiment_(experiment),
          tally_(tally),
          judgements_(judge(experiment)),
          alpha_(standards_of(experiment).alpha / static_cast<double>(std::ranges::count_if(judgements_, is_primary))) {
    }

    Outlook run(const IsSettled& is_settled) const {
        std::map<std::string, std::vector<Pairing>> by_source;
        for (const Pairing& pairing : pairings_of(experiment_))
            by_source[experiment_.source_of(pairing.option_set)].push_back(pairing);
        Outlook more;
        for (const auto& [source, pairings] : by_source) {
            int timed = 0;
            for (const Judgement& judgement : judgements_) {
                if (is_primary(judgement) &&
                    std::ranges::count(pairings, judgement.series.benchmark, &Pairing::name) > 0)
                    timed = std::max(timed, blocks_to_next_look(judgement));
            }
            const int profiled = profiles_wanted(source, pairings, timed, is_settled);
            if (timed == 0) more.not_timed.insert(source);
            if (profiled == 0) more.not_profiled.insert(source);
            more.timed = std::max(more.timed, timed);
            more.profiled = std::max(more.profiled, profiled);
        }
        return more;
    }

private:
    static bool is_primary(const Judgement& judgement) { return judgement.series.primary; }

    static bool is_unmeasured(const Series& series) {
        return series.a.empty() && series.b.empty() && series.flaw.empty();
    }

    // Whether zero, or the gate's limit, lies so many half-widths outside the interval.
    bool is_clear(const Judgement& judgement, double clearance) const {
        const Series& series = judgement.series;
        const double limit = plan_.tolerated.value_or(0) * (series.traits.higher_is_better ? -1 : 1);
        const double alpha = alpha_ * series.alpha_share, change = judgement.change.fraction;
        if (std::isnan(change)) return differs(judgement);
        const auto [low, high] = judgement.change.interval(alpha);
        const double margin = margin_under(plan_.tolerated, experiment_.margin);
        if (low >= -margin && high <= margin) return true;
        return std::abs(change - limit) > clearance * (change > limit ? change - low : high - change);
    }

    bool is_within_reach(const Judgement& judgement) const {
        stats::Change change = judgement.change;
        if (change.logarithmic && plan_.tolerated)
            change.effect.value -= std::log1p(
                judgement.series.traits.higher_is_better ? -std::min(*plan_.tolerated, 0.99) : *plan_.tolerated);
        return stats::runs_to_decide(change, plan_.tolerated ? 0 : experiment_.margin, alpha_) <=
               2 * later_looks.back();
    }

    // 0 if it needs no more.
    int blocks_to_next_look(const Judgement& judgement) const {
        const bool is_flawed = !judgement.series.flaw.empty() || !judgement.change.effect.has_interval();
        const int blocks = is_flawed ? tally_.timed_blocks : static_cast<int>(judgement.change.runs);
        if (tally_.timed_blocks >= (is_unmeasured(judgement.series) ? fewest_blocks : later_looks.back())) return 0;
        if (blocks < usual_blocks)
            return blocks >= fewest_blocks && !is_flawed && is_clear(judgement, 1.5) ? 0 : usual_blocks - blocks;
        if (is_flawed) return 0;
        const auto* look = std::ranges::lower_bound(later_looks, blocks);
        if (look == later_looks.end() || *look > blocks) return look == later_looks.end() ? 0 : *look - blocks;
        if (++look == later_looks.end() || is_clear(judgement, 1) || !is_within_reach(judgement)) return 0;
        const double seconds = tally_.seconds + (*look - blocks) * tally_.seconds / tally_.blocks;
        return seconds <= seconds_for_later_looks ? *look - blocks : 0;
    }

    // In a suite, only the benchmarks that changed are worth it.
    bool has_something_to_explain(const Pairing& pairing) const {
        const Judgement& subject = subject_of(judgements_, pairing);
        if (is_unmeasured(subject.series)) return false;
        if (differs(subject) || clear_change_of_memory(judgements_, pairing) != nullptr) return true;
        return subject.verdict == Verdict::unknown && experiment_.benchmarks.size() <= 1;
    }

    int profiles_wanted(const std::string& source, const std::vector<Pairing>& pairings, int timed,
                        const IsSettled& is_settled) const {
        std::set<int> blocks;
        bool has_jvms = false;
        for (const Launch& launch : experiment_.launches) {
            if (launch.option_set != pairings.front().option_set) continue;
            has_jvms = has_jvms || !launch.jvms.empty();
            if (launch.profiled) blocks.insert(launch.block);
        }
        const int taken = static_cast<int>(blocks.size());
        if (!plan_.profile || plan_.only_starts() || !has_jvms) return 0;
        if (plan_.profile_runs) return std::max(*plan_.profile_runs - taken, 0);
        if (timed > 0 && plan_.judges("live_heap")) return timed;
        if (timed > 0) return plan_.profiles_what_it_times() ? std::clamp(profile_looks.back() - taken, 0, timed) : 0;
        const auto is_worth_it = [&](const Pairing& pairing) { return has_something_to_explain(pairing); };
        const auto* look = std::ranges::lower_bound(profile_looks, taken);
        if (look == profile_looks.end() || std::ranges::none_of(pairings, is_worth_it)) return 0;
        if (*look > taken) return *look - taken;
        return ++look == profile_looks.end() || is_settled(source) ? 0 : *look - taken;
    }

    const Plan& plan_;
    const Experiment& experiment_;
    const BlockCounts& tally_;
    const std::vector<Judgement> judgements_;
    const double alpha_;  // of one among the primary verdicts
};

}  // namespace

Outlook sequential_outlook(const Plan& plan, const Experiment& experiment, const BlockCounts& tally,
                           const IsSettled& is_settled) {
    if (tally.blocks > 0) return SequentialRule(plan, experiment, tally).run(is_settled);
    const bool profiles_at_once =
        plan.profile_runs ? *plan.profile_runs > 0 : plan.profiles_what_it_times() || plan.judges("live_heap");
    return {.timed = usual_blocks, .profiled = plan.profile && !plan.only_starts() && profiles_at_once ? 1 : 0};
}

}  // namespace perfgap::experiment
