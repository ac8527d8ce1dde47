#include "experiment/verdicts/gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "stats/multiplicity.h"

namespace perfgap::experiment {
namespace {

std::string subject_of(const Judgement& judgement) {
    return judgement.series.benchmark.empty() ? "" : " in " + judgement.series.benchmark;
}

// Of one comparison.
bool has_several_metrics(std::span<const Judgement> primaries) {
    return primaries.size() > 1 && primaries[0].series.paired &&
           primaries[0].series.metric != primaries[1].series.metric;
}

// A change from zero has no percentage, so its verdict speaks for it.
bool is_from_zero(const Judgement& judgement) { return std::isnan(judgement.change.fraction); }

bool loss_is_ruled_out(const Judgement& judgement, bool higher_is_better, double tolerated) {
    if (!judgement.series.flaw.empty()) return false;
    if (is_from_zero(judgement)) return differs(judgement) && (judgement.change.effect.value > 0) == higher_is_better;
    return (higher_is_better ? -judgement.interval.low : judgement.interval.high) <= tolerated;
}

// As for verdicts, Holm's method allows for the number of rows. So a loss that is shown always has the verdict `worse`.
std::vector<const Judgement*> shown_losses(std::span<const Judgement> family, const GateRule& rule) {
    std::vector<double> p_values;
    for (const Judgement& judgement : family) {
        const double limit = judgement.series.traits.higher_is_better ? -rule.tolerated : rule.tolerated;
        const bool is_beyond = std::abs(judgement.change.fraction) > rule.tolerated;
        const bool is_worse = judgement.verdict == Verdict::worse;
        p_values.push_back(is_worse && is_from_zero(judgement) ? 0
                           : is_worse && is_beyond             ? judgement.p_value(limit)
                                                               : 1);
    }
    const std::vector<bool> shown = stats::reject_familywise(p_values, rule.alpha);
    std::vector<const Judgement*> losses;
    for (size_t i = 0; i < family.size(); ++i) {
        if (shown[i]) losses.push_back(&family[i]);
    }
    return losses;
}

// Empty if every primary interval rules out the loss.
std::string doubt_in_primaries(std::span<const Judgement> primaries, const GateRule& rule) {
    const std::string loss = "a loss above " + format_percent(rule.tolerated);
    const auto is_open = [&](const Judgement& j) {
        return !loss_is_ruled_out(j, j.series.traits.higher_is_better, rule.tolerated);
    };
    if (const auto open = std::ranges::count_if(primaries, is_open); open > 0) {
        const Judgement& first = *std::ranges::find_if(primaries, is_open);
        if (!first.series.flaw.empty()) return first.series.flaw;
        if (primaries.size() == 1) return loss + " is neither shown nor ruled out";
        return fmt::format("{} is not ruled out in {} of {} comparisons, nor shown once their number is allowed for",
                           loss, open, primaries.size());
    }
    for (const Judgement& judgement : primaries) {
        const MetricTraits& traits = judgement.series.traits;
        if (traits.direction == Direction::known) continue;
        if (loss_is_ruled_out(judgement, !traits.higher_is_better, rule.tolerated)) continue;
        return fmt::format(
            "the name '{}' does not say which way is better; give --lower-is-better or --higher-is-better",
            judgement.series.metric);
    }
    return {};
}

// A fixed rate of requests keeps the throughput while the latency grows, and a table may have several times.
std::string doubt_in_others(std::span<const Judgement> others, const GateRule& rule) {
    for (const Judgement& judgement : others) {
        if (judgement.series.traits.counts_failures && judgement.verdict == Verdict::worse) {
            return fmt::format("{} has more {} than {}{}", judgement.series.b_name, judgement.series.traits.label,
                               judgement.series.a_name, subject_of(judgement));
        }
    }
    for (const Judgement* loss : shown_losses(others, rule)) {
        if (rule.metric_was_named || !loss->series.traits.measures_speed) continue;
        return fmt::format("{} is over {} worse{}; say with --metric which metric counts", loss->series.traits.label,
                           format_percent(rule.tolerated), subject_of(*loss));
    }
    return {};
}

}  // namespace

double margin_under(std::optional<double> tolerated, double margin) {
    return std::min(margin, tolerated.value_or(margin));
}

GateResult check_gate(std::span<const Judgement> judgements, std::span<const Obstacle> obstacles,
                      const GateRule& rule) {
    const auto primaries =
        judgements.first(std::ranges::count_if(judgements, [](const Judgement& j) { return j.series.primary; }));
    const std::string loss = "a loss above " + format_percent(rule.tolerated);
    if (const auto failure = std::ranges::find_if(obstacles, &Obstacle::is_failure); failure != obstacles.end()) {
        return {GateResult::undecided, failure->reason};
    }
    if (const auto losses = shown_losses(primaries, rule); !losses.empty()) {
        return {GateResult::failed,
                fmt::format("{} is shown{}{}{}", loss,
                            has_several_metrics(primaries) ? " in " + losses.front()->series.traits.label : "",
                            subject_of(*losses.front()),
                            losses.size() > 1 ? fmt::format(" and {} more", losses.size() - 1) : "")};
    }
    if (!obstacles.empty()) return {GateResult::undecided, obstacles.front().reason};
    if (primaries.empty()) return {GateResult::undecided, "nothing was compared"};
    std::string doubt = doubt_in_primaries(primaries, rule);
    if (doubt.empty()) doubt = doubt_in_others(judgements.subspan(primaries.size()), rule);
    return doubt.empty() ? GateResult{GateResult::passed, loss + " is ruled out"}
                         : GateResult{GateResult::undecided, doubt};
}

}  // namespace perfgap::experiment
