#include "experiment/judgement.h"

#include <algorithm>
#include <cmath>

#include "stats/multiplicity.h"

namespace perfgap::experiment {
namespace {

Verdict decide(const Judgement& judgement, bool differs, double margin) {
    const auto [low, high] = judgement.interval;
    if (low >= -margin && high <= margin) return Verdict::same;
    // The typical launch and the mean can point opposite ways, and then the interval holds zero.
    if (!differs || (low <= 0 && high >= 0)) return Verdict::unknown;
    const bool grew = judgement.change.effect.value > 0;
    return grew == judgement.series.traits.higher_is_better ? Verdict::better : Verdict::worse;
}

void judge_family(std::span<Judgement> family, const Standards& standards) {
    std::vector<double> p_values;
    for (const Judgement& judgement : family) p_values.push_back(judgement.change.effect.p_value());
    const std::vector<bool> differs = stats::reject_familywise(p_values, standards.alpha);
    for (size_t i = 0; i < family.size(); ++i) {
        Judgement& judgement = family[i];
        judgement.verdict = decide(judgement, differs[i], standards.margin);
        if (judgement.verdict == Verdict::unknown && judgement.change.effect.has_interval()) {
            const int runs = stats::runs_to_decide(judgement.change, standards.margin,
                                                   standards.next_alpha / static_cast<double>(family.size()));
            judgement.more_runs = std::max(1, runs - static_cast<int>(judgement.change.runs));
        }
    }
}

}  // namespace

std::vector<Judgement> judge(std::vector<Series> all_series, const Standards& standards) {
    const auto primaries = std::ranges::stable_partition(all_series, &Series::primary).begin() - all_series.begin();
    std::vector<Judgement> judgements;
    judgements.reserve(all_series.size());
    for (Series& series : all_series) {
        const stats::Change change =
            (series.paired ? stats::paired_change : stats::unpaired_change)(series.a, series.b);
        judgements.push_back({std::move(series), change, change.interval(standards.alpha)});
    }
    judge_family(std::span(judgements).first(primaries), standards);
    judge_family(std::span(judgements).subspan(primaries), standards);
    return judgements;
}

Gate check_gate(std::span<const Judgement> judgements, double tolerated) {
    std::optional<Gate> gate;
    for (const Judgement& judgement : judgements) {
        if (!judgement.series.primary) continue;
        const auto [low, high] = judgement.interval;
        const bool higher_is_better = judgement.series.traits.higher_is_better;
        const double least_loss = higher_is_better ? -high : low;
        const double most_loss = higher_is_better ? -low : high;
        // A change from zero has no percentage, so the verdict speaks for it.
        const bool from_zero = std::isnan(judgement.change.fraction);
        if (least_loss > tolerated || (from_zero && judgement.verdict == Verdict::worse)) return Gate::failed;
        const bool ruled_out = most_loss <= tolerated || (from_zero && judgement.verdict == Verdict::better);
        gate = ruled_out ? gate.value_or(Gate::passed) : Gate::undecided;
    }
    return gate.value_or(Gate::undecided);
}

}  // namespace perfgap::experiment
