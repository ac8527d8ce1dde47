#include "experiment/verdicts/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "experiment/verdicts/evidence.h"
#include "experiment/verdicts/memory.h"
#include "stats/rounding.h"

namespace perfgap::experiment {
namespace {

std::map<int, double> values_by_block(const Experiment& experiment, const std::string& variant,
                                      const std::string& option_set, const std::string& metric) {
    std::map<int, double> values;
    for (const Launch& launch : experiment.launches) {
        if (launch.variant != variant || launch.option_set != option_set) continue;
        // Errors void a launch's other numbers, but must show themselves.
        if (metric == "errors" ? launch.discarded : !counts(launch)) continue;
        const auto value = launch.metrics.find(metric);
        if (value != launch.metrics.end()) values[launch.block] = value->second;
    }
    return values;
}

std::vector<std::string> metrics_of(const Experiment& experiment) {
    std::set<std::string> names{experiment.primary_metric};
    names.insert(experiment.more_metrics.begin(), experiment.more_metrics.end());
    for (const Launch& launch : experiment.launches) {
        for (const auto& [name, value] : launch.metrics) names.insert(name);
    }
    std::vector<std::string> ordered(names.begin(), names.end());
    std::ranges::stable_sort(ordered, {}, [&](const std::string& name) {
        return name == experiment.primary_metric ? -1 : traits_of(name).rank;
    });
    return ordered;
}

MetricTraits traits_in(const Experiment& experiment, const Pairing& pairing, const std::string& metric) {
    MetricTraits traits = traits_of(metric);
    traits.direction = Direction::known;  // what perfgap counts is a cost, unless it says otherwise
    const auto benchmark = experiment.benchmarks.find(pairing.option_set);
    if (benchmark == experiment.benchmarks.end()) return traits;
    if (metric == "score") return {metric, benchmark->second.unit, benchmark->second.higher_is_better, true};
    if (const size_t at = traits.label.find("request"); at != std::string::npos)
        traits.label.replace(at, std::string::npos, "operation");
    return traits;
}

double share_of_look(size_t blocks) { return blocks == usual_blocks ? 0.55 : (blocks < usual_blocks ? 0.3 : 0.2); }

// A wall time that grew is a loss in any case, and one that fell by much was not fixed.
bool may_be_fixed(const stats::Interval& wall) {
    constexpr double far = 0.1;
    const bool has_moved = wall.low > 0 || wall.high < -far;  // false where there is no interval
    return !has_moved;
}

}  // namespace

std::vector<Pairing> pairings_of(const Experiment& experiment) {
    std::vector<Pairing> pairings;
    for (const std::string& option_set : experiment.option_sets) {
        for (size_t i = 1; i < experiment.variants.size(); ++i) {
            Pairing pairing{experiment.variants[0].name, experiment.variants[i].name, option_set};
            if (const auto benchmark = experiment.benchmarks.find(option_set);
                benchmark != experiment.benchmarks.end() &&
                !(benchmark->second.sides.contains(pairing.a) && benchmark->second.sides.contains(pairing.b)))
                continue;
            if (experiment.variants.size() > 2) pairing.name = fmt::format("{} vs {}", pairing.b, pairing.a);
            if (experiment.option_sets.size() > 1 || (!experiment.benchmarks.empty() && !option_set.empty()))
                pairing.name += (pairing.name.empty() ? "" : ", ") + option_set;
            pairings.push_back(std::move(pairing));
        }
    }
    return pairings;
}

bool counts(const Launch& launch) {
    return !launch.discarded && std::ranges::count(launch.doubts, Doubt::too_many_errors) == 0;
}

Series series_of(const Experiment& experiment, const Pairing& pairing, const std::string& metric) {
    const bool is_primary =
        metric == experiment.primary_metric || std::ranges::count(experiment.more_metrics, metric) > 0;
    Series series{metric, pairing.name, pairing.a, pairing.b, traits_in(experiment, pairing, metric), is_primary, true};
    const auto of_b = values_by_block(experiment, pairing.b, pairing.option_set, metric);
    for (const auto& [block, a] : values_by_block(experiment, pairing.a, pairing.option_set, metric)) {
        if (const auto b = of_b.find(block); b != of_b.end()) {
            series.a.push_back(a);
            series.b.push_back(b->second);
        }
    }
    if (experiment.sequential) series.alpha_share = share_of_look(series.a.size());
    // These are read from what a program printed.
    if (metric == "throughput" || metric == "score" || metric.starts_with("latency")) {
        series.rounding_a = stats::rounding_error(series.a, stats::decimal_step(series.a));
        series.rounding_b = stats::rounding_error(series.b, stats::decimal_step(series.b));
    }
    return series;
}

stats::Estimate gap_in(const Series& series) {
    std::vector<double> gaps(series.a.size());
    std::ranges::transform(series.b, series.a, gaps.begin(), std::minus{});
    return stats::mean_of(gaps);
}

Standards standards_of(const Experiment& experiment) {
    // Stopping once the interval is narrow favours runs whose spread came out small by luck; this pays for that.
    const double total = (1 - experiment.confidence) * (experiment.stopped_by_precision ? 0.6 : 1);
    // Each extension is another chance of a false alarm, so the looks share the total: 0.8 + 0.1 + 0.05 + ... = 1.
    const auto share = [](int extensions) {
        return extensions == 0 ? 0.8 : std::ldexp(0.2, -std::min(extensions, 30));
    };
    return {experiment.margin, total * share(experiment.extensions), total * share(experiment.extensions + 1)};
}

std::vector<Judgement> judge(const Experiment& experiment) {
    const std::vector<std::string> metrics = metrics_of(experiment);
    const Standards standards = standards_of(experiment);
    std::vector<Series> all_series;
    for (const Pairing& pairing : pairings_of(experiment)) {
        const bool wall_may_be_fixed =
            may_be_fixed(change_in(series_of(experiment, pairing, "wall")).interval(standards.alpha));
        const std::string flaw = flaw_in(experiment, pairing, wall_may_be_fixed);
        for (const std::string& metric : metrics) {
            Series series = series_of(experiment, pairing, metric);
            if (metric != "errors") series.flaw = flaw;
            if (flaw.empty() && series.traits.measures_speed && metric != "time_to_ready")
                series.flaw = crowding_in(experiment, pairing, series);
            if (series.primary || !series.a.empty()) all_series.push_back(std::move(series));
        }
    }
    return judge(std::move(all_series), standards);
}

const Judgement& primary_of(std::span<const Judgement> judgements, const Pairing& pairing) {
    return *std::ranges::find(judgements, pairing.name, [](const Judgement& j) { return j.series.benchmark; });
}

const Judgement& subject_of(std::span<const Judgement> judgements, const Pairing& pairing) {
    const Judgement& primary = primary_of(judgements, pairing);
    const auto named = std::ranges::find_if(judgements, [&](const Judgement& other) {
        return other.series.primary && other.series.benchmark == pairing.name && differs(other);
    });
    if (named != judgements.end()) return *named;
    const bool is_of_memory = primary.series.metric == "peak_rss" || primary.series.metric == "live_heap";
    const Judgement* other_memory = is_of_memory ? clear_change_of_memory(judgements, pairing) : nullptr;
    if (other_memory != nullptr) return *other_memory;
    if (primary.series.metric != "throughput") return primary;
    for (const std::string_view metric : {"latency_p99", "latency", "time_to_ready"}) {
        const auto found = std::ranges::find_if(judgements, [&](const Judgement& other) {
            return other.series.metric == metric && other.series.benchmark == pairing.name && differs(other);
        });
        if (found != judgements.end()) return *found;
    }
    return primary;
}

bool gap_is_waiting(const Experiment& experiment, const Pairing& pairing, const Judgement& primary) {
    if (experiment.server || primary.series.metric != "wall" || primary.verdict != Verdict::worse) return false;
    const Series cpu = series_of(experiment, pairing, "cpu");
    return stats::paired_change(cpu.a, cpu.b).interval(standards_of(experiment).alpha).high < primary.interval.low / 2;
}

std::optional<Standing> current_standing(const Experiment& experiment, double precision) {
    const double alpha = standards_of(experiment).alpha;
    std::optional<Standing> widest;
    int blocks = 0;
    for (const Pairing& pairing : pairings_of(experiment)) {
        const Series series = series_of(experiment, pairing, experiment.primary_metric);
        const stats::Change change = change_in(series);
        const auto [low, high] = change.interval(alpha * series.alpha_share);
        if (std::isnan(low)) return std::nullopt;
        if (!widest || high - low > widest->high - widest->low)
            widest = Standing{change.fraction, low, high, 0, series.metric};
        if (precision <= 0) continue;
        // Blocks that errors voided were run too, and bring the goal no nearer.
        const auto voided = values_by_block(experiment, pairing.a, pairing.option_set, "errors").size();
        const int wasted = std::max(0, static_cast<int>(voided) - static_cast<int>(change.runs));
        blocks = std::max(blocks, wasted + stats::runs_for_precision(change, precision, alpha));
    }
    if (widest) widest->blocks_for_precision = blocks;
    return widest;
}

}  // namespace perfgap::experiment
