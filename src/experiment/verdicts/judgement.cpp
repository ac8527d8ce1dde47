#include "experiment/verdicts/judgement.h"

#include <algorithm>

#include "stats/multiplicity.h"

namespace perfgap::experiment {
namespace {

Verdict decide(const Judgement& judgement, bool is_significant, double margin) {
    if (!judgement.series.flaw.empty()) return Verdict::unknown;
    if (judgement.interval.low >= -margin && judgement.interval.high <= margin) return Verdict::same;
    if (!is_significant) return Verdict::unknown;
    const bool grew = judgement.change.effect.value > 0;
    return grew == judgement.series.traits.higher_is_better ? Verdict::better : Verdict::worse;
}

void judge_family(std::span<Judgement> family, const Standards& standards) {
    std::vector<double> p_values;
    for (const Judgement& judgement : family) p_values.push_back(judgement.p_value());
    const std::vector<bool> significant = stats::reject_familywise(p_values, standards.alpha);
    for (size_t i = 0; i < family.size(); ++i) {
        Judgement& judgement = family[i];
        judgement.verdict = decide(judgement, significant[i], standards.margin);
        if (judgement.verdict == Verdict::unknown && judgement.change.effect.has_interval() &&
            judgement.series.flaw.empty()) {
            const int runs = stats::runs_to_decide(judgement.change, standards.margin,
                                                   standards.next_alpha / static_cast<double>(family.size()));
            judgement.more_runs = std::max(1, runs - static_cast<int>(judgement.change.runs));
        }
    }
}

}  // namespace

stats::Change change_in(const Series& series) {
    stats::Change change = (series.paired ? stats::paired_change : stats::unpaired_change)(series.a, series.b);
    stats::allow_for_rounding(change, series.rounding_a, series.rounding_b);
    return change;
}

std::vector<Judgement> judge(std::vector<Series> all_series, const Standards& standards) {
    const auto primaries = std::ranges::stable_partition(all_series, &Series::primary).begin() - all_series.begin();
    std::vector<Judgement> judgements;
    judgements.reserve(all_series.size());
    for (Series& series : all_series) {
        const stats::Change change = change_in(series);
        const stats::Interval interval = change.interval(standards.alpha * series.alpha_share);
        judgements.push_back({std::move(series), change, interval});
    }
    judge_family(std::span(judgements).first(primaries), standards);
    judge_family(std::span(judgements).subspan(primaries), standards);
    return judgements;
}

}  // namespace perfgap::experiment
