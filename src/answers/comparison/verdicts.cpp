#include "answers/comparison/verdicts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/units.h"
#include "report/estimates.h"

namespace perfgap::answers {
namespace {

using experiment::Judgement;
using experiment::Series;
using experiment::Verdict;
using report::Audience;
using report::Tone;

report::Cell mean_cell(std::span<const double> values, const Series& series) {
    report::Cell cell = quantity(stats::summarize(values).mean, series.traits.unit);
    if (!series.unit.empty() && !values.empty()) cell.shown += " " + series.unit;
    return cell;
}

std::string unit_name(const Series& series) {
    if (!series.unit.empty()) return series.unit;
    const Unit unit = series.traits.unit;
    return unit == Unit::seconds ? "s" : (unit == Unit::bytes ? "B" : (unit == Unit::per_second ? "1/s" : ""));
}

report::EstimateCells change_cells(const Judgement& judgement) {
    return report::percent_change(judgement.change.fraction, judgement.interval.low, judgement.interval.high);
}

report::Cell verdict_cell(Verdict verdict) {
    switch (verdict) {
        case Verdict::better:
            return report::text("better", Tone::good);
        case Verdict::worse:
            return report::text("worse", Tone::bad);
        case Verdict::same:
            return report::text("same");
        default:
            return report::text("unknown", Tone::muted);
    }
}

std::string evidence(const Series& series) {
    const std::string runs = series.a.size() == series.b.size()
                                 ? fmt::format("{} run{} each", series.a.size(), series.a.size() == 1 ? "" : "s")
                                 : fmt::format("{} and {} runs", series.a.size(), series.b.size());
    return fmt::format("{} {} against {}, {}", series.traits.label, mean_cell(series.b, series).shown,
                       mean_cell(series.a, series).shown, runs);
}

std::string gap_clause(const Judgement& judgement) {
    const Series& series = judgement.series;
    const bool worse = judgement.verdict == Verdict::worse;
    if (std::isnan(judgement.change.fraction)) {
        return fmt::format("{} is {} than {}", series.b_name, worse ? "worse" : "better", series.a_name);
    }
    const auto [least, most] = std::minmax({std::abs(judgement.interval.low), std::abs(judgement.interval.high)});
    const char* word = series.traits.measures_speed ? (worse ? "slower" : "faster") : (worse ? "worse" : "better");
    return fmt::format("{} is {} {} than {} ({} to {})", series.b_name,
                       format_percent(std::abs(judgement.change.fraction)), word, series.a_name, format_percent(least),
                       format_percent(most));
}

std::string more_runs_text(int more_runs) {
    return more_runs > 10'000 ? "over 10,000" : "about " + format_number(more_runs);
}

// Calls `visit` once for each side that was measured, though the baseline stands in several comparisons.
template <typename Visit>
void for_each_side(std::span<const Judgement> judgements, Visit visit) {
    std::set<std::tuple<std::string, std::string, std::vector<double>>> baselines;
    for (const Judgement& judgement : judgements) {
        const Series& series = judgement.series;
        if (baselines.emplace(series.metric, series.a_name, series.a).second) visit(series, series.a_name, series.a);
        visit(series, series.b_name, series.b);
    }
}

}  // namespace

report::Cell quantity(double value, Unit unit) {
    if (std::isnan(value)) return {};
    if (unit == Unit::seconds) return report::seconds(value);
    if (unit == Unit::bytes) return {value, format_bytes(value)};
    return {value, format_number(value) + (unit == Unit::per_second ? "/s" : "")};
}

std::string verdict_sentence(const Judgement& judgement, double margin) {
    const Series& series = judgement.series;
    const std::string prefix = series.benchmark.empty() ? "" : fmt::format("[{}] ", series.benchmark);
    if (differs(judgement)) return fmt::format("{}{}: {}.", prefix, gap_clause(judgement), evidence(series));
    if (judgement.verdict == Verdict::same) {
        return fmt::format("{}{} is the same as {} within {} ({}): {}.", prefix, series.b_name, series.a_name,
                           format_percent(margin), change_cells(judgement).range(), evidence(series));
    }
    const std::string opening = fmt::format("{}No verdict on {} against {}", prefix, series.b_name, series.a_name);
    if (!series.flaw.empty()) return fmt::format("{}: {}.", opening, series.flaw);
    if (judgement.change.runs == 0) return fmt::format("{}: there is no valid pair of runs.", opening);
    if (!judgement.more_runs)
        return fmt::format("{}: {}. An interval needs at least 2 runs each.", opening, evidence(series));
    const std::string range = change_cells(judgement).range();
    if (*judgement.more_runs > 10'000 && series.rounding_a + series.rounding_b > 0) {
        return fmt::format("{} ({}): {}. The numbers are written with too few digits to tell.", opening, range,
                           evidence(series));
    }
    return fmt::format("{}{}: {}. It would take {} more run{} each to decide.", opening,
                       range.empty() ? "" : fmt::format(" ({})", range), evidence(series),
                       more_runs_text(*judgement.more_runs), *judgement.more_runs == 1 ? "" : "s");
}

std::string other_gap_sentence(const Judgement& judgement) {
    const Series& series = judgement.series;
    const report::EstimateCells change = change_cells(judgement);
    return fmt::format("But the {} differs by {} ({}): {} against {}.", series.traits.label, change.value.shown,
                       change.range(), mean_cell(series.b, series).shown, mean_cell(series.a, series).shown);
}

std::vector<std::string> verdict_sentences(std::span<const Judgement> judgements, double margin,
                                           std::string_view what) {
    constexpr size_t most_sentences = 3;
    std::vector<const Judgement*> chosen;
    std::map<Verdict, int> tally;
    for (const Judgement& judgement : judgements) {
        if (!judgement.series.primary) continue;
        chosen.push_back(&judgement);
        ++tally[judgement.verdict];
    }
    std::vector<std::string> sentences;
    if (chosen.size() > most_sentences) {
        sentences.push_back(fmt::format("Of {} {}, {} {} worse, {} better, {} the same and {} unknown.", chosen.size(),
                                        what, tally[Verdict::worse], tally[Verdict::worse] == 1 ? "is" : "are",
                                        tally[Verdict::better], tally[Verdict::same], tally[Verdict::unknown]));
        std::erase_if(chosen, [](const Judgement* judgement) { return !differs(*judgement); });
        std::ranges::stable_sort(chosen, {}, [](const Judgement* judgement) {
            const double size = std::abs(judgement->change.fraction);
            return std::pair(judgement->verdict != Verdict::worse, std::isnan(size) ? -stats::infinity : -size);
        });
        chosen.resize(std::min(chosen.size(), most_sentences));
    }
    for (const Judgement* judgement : chosen) sentences.push_back(verdict_sentence(*judgement, margin));
    return sentences;
}

std::string side_effects_sentence(std::span<const Judgement> judgements, const std::string& benchmark) {
    constexpr size_t most = 4;
    std::vector<std::string> changes;
    size_t others = 0;
    for (const Judgement& judgement : judgements) {
        const Series& series = judgement.series;
        if (series.primary || series.benchmark != benchmark || !differs(judgement)) continue;
        const report::EstimateCells change = change_cells(judgement);
        if (changes.size() == most) {
            ++others;
        } else if (std::isnan(judgement.change.fraction)) {
            changes.push_back(fmt::format("{} {} against {}", series.traits.label, mean_cell(series.b, series).shown,
                                          mean_cell(series.a, series).shown));
        } else {
            changes.push_back(fmt::format("{} {} ({})", series.traits.label, change.value.shown, change.range()));
        }
    }
    if (others > 0) changes.push_back(fmt::format("and {} more", others));
    return changes.empty() ? "" : fmt::format("Other changes: {}.", fmt::join(changes, ", "));
}

report::Table ranking_table(std::span<const Judgement> judgements, const std::map<std::string, std::string>& causes,
                            double confidence) {
    using enum Audience;
    std::vector<const Judgement*> ranked;
    for (const Judgement& judgement : judgements) {
        if (judgement.series.primary && judgement.series.metric == judgements.front().series.metric)
            ranked.push_back(&judgement);
    }
    // Scores of different benchmarks cannot be set against each other.
    const bool is_suite = ranked.front()->series.metric == "score";
    std::ranges::stable_sort(ranked, {}, [&](const Judgement* judgement) {
        const double loss = judgement->change.fraction * (judgement->series.traits.higher_is_better ? -1 : 1);
        if (is_suite) return std::pair(!differs(*judgement), std::isnan(loss) ? stats::infinity : -loss);
        const double mean = stats::summarize(judgement->series.b).mean;
        return std::pair(
            false, std::isnan(mean) ? stats::infinity : (judgement->series.traits.higher_is_better ? -mean : mean));
    });
    const Series& first = ranked.front()->series;
    report::Table table{.key = "ranking",
                        .title = is_suite ? "Those that changed first" : "Best first",
                        .columns = {{"benchmark", is_suite ? "benchmark" : "comparison"},
                                    {"b", first.traits.label},
                                    {"a", "of " + first.a_name},
                                    {"change_pct", "change"},
                                    {"low_pct", "", scripts},
                                    {"high_pct", "", scripts},
                                    {"interval", fmt::format("{:g}% interval", confidence * 100), people},
                                    {"verdict"},
                                    {"cause", "main cause"}},
                        .default_limit = 10};
    for (const Judgement* judgement : ranked) {
        const Series& series = judgement->series;
        const report::EstimateCells change = change_cells(*judgement);
        const auto cause = causes.find(series.benchmark);
        table.rows.push_back({report::text(series.benchmark), mean_cell(series.b, series), mean_cell(series.a, series),
                              change.value, change.low, change.high, change.interval(),
                              verdict_cell(judgement->verdict),
                              cause == causes.end() ? report::Cell{} : report::text(cause->second)});
    }
    return table;
}

report::Table metrics_table(std::span<const Judgement> judgements, double confidence) {
    const Series& first = judgements.front().series;
    const bool one_b =
        std::ranges::all_of(judgements, [&](const Judgement& j) { return j.series.b_name == first.b_name; });
    report::Table table{.key = "metrics",
                        .title = "Metrics",
                        .columns = {{"metric"},
                                    {"benchmark"},
                                    {"a", first.a_name},
                                    {"b", one_b ? first.b_name : "other"},
                                    {"n_a", "", Audience::scripts},
                                    {"n_b", "", Audience::scripts},
                                    {"change_pct", "change"},
                                    {"low_pct", "", Audience::scripts},
                                    {"high_pct", "", Audience::scripts},
                                    {"interval", fmt::format("{:g}% interval", confidence * 100), Audience::people},
                                    {"verdict"},
                                    {"more_runs", "", Audience::scripts},
                                    {"primary", "", Audience::scripts},
                                    {"higher_is_better", "", Audience::scripts},
                                    {"unit", "", Audience::scripts}},
                        .default_limit = 100};
    for (const Judgement& judgement : judgements) {
        const Series& series = judgement.series;
        const report::EstimateCells change = change_cells(judgement);
        table.rows.push_back(
            {report::text(series.metric), report::text(series.benchmark), mean_cell(series.a, series),
             mean_cell(series.b, series), report::count(std::ssize(series.a)), report::count(std::ssize(series.b)),
             change.value, change.low, change.high, change.interval(), verdict_cell(judgement.verdict),
             judgement.more_runs ? report::count(*judgement.more_runs) : report::Cell{}, report::flag(series.primary),
             report::flag(series.traits.higher_is_better), report::text(unit_name(series))});
        if (judgement.verdict == Verdict::unknown && judgement.interval.low * judgement.interval.high > 0) {
            table.note = "A verdict allows for the number of rows, so an interval that just misses zero is not enough.";
        }
    }
    drop_benchmark_if_single(table);
    return table;
}

report::Table statistics_table(std::span<const Judgement> judgements) {
    report::Table table{.key = "statistics",
                        .title = "Runs",
                        .columns = {{"metric"},
                                    {"benchmark"},
                                    {"side"},
                                    {"n"},
                                    {"mean"},
                                    {"min"},
                                    {"max"},
                                    {"sd", "s.d."},
                                    {"spread_pct", "spread"}},
                        .default_limit = 0,
                        .sorting = report::Sorting::within_groups};
    for_each_side(judgements, [&](const Series& series, const std::string& side, std::span<const double> values) {
        const stats::Summary summary = stats::summarize(values);
        const Unit unit = series.traits.unit;
        const double spread = (summary.max - summary.min) / summary.min;
        table.rows.push_back({report::text(series.metric), report::text(series.benchmark), report::text(side),
                              report::count(std::ssize(values)), quantity(summary.mean, unit),
                              quantity(summary.min, unit), quantity(summary.max, unit),
                              quantity(std::sqrt(summary.variance), unit),
                              summary.min > 0 ? report::percent(spread) : report::Cell{}});
        if (series.primary) ++table.default_limit;
    });
    drop_benchmark_if_single(table);
    return table;
}

std::vector<report::Figure> run_plots(std::span<const Judgement> judgements, double confidence) {
    std::vector<report::Figure> figures;
    for (const Judgement& judgement : judgements) {
        const Series& series = judgement.series;
        report::RunPlot plot;
        if (series.traits.unit != Unit::per_second) plot.unit = series.traits.unit;
        for (const auto& [name, values] : {std::tie(series.a_name, series.a), std::tie(series.b_name, series.b)}) {
            const stats::Estimate mean = stats::mean_of(values);
            const auto [low, high] = mean.interval(1 - confidence);
            const bool cannot_be_negative = stats::summarize(values).min >= 0;
            plot.groups.push_back({name, values, mean.value, cannot_be_negative && low < 0 ? 0 : low, high});
        }
        if (series.a.empty()) continue;
        figures.push_back(
            {series.benchmark.empty() ? series.metric : fmt::format("{} [{}]", series.metric, series.benchmark), "",
             std::move(plot)});
    }
    return figures;
}

Verdicts with_gate(report::Document document, std::span<const Judgement> judgements,
                   std::span<const experiment::Obstacle> obstacles, const VerdictRequest& request, double alpha,
                   bool metric_was_named) {
    using experiment::GateResult;
    if (!request.fail_if_worse)
        return {.document = std::move(document), .judgements = {judgements.begin(), judgements.end()}};
    const GateResult gate = check_gate(judgements, obstacles, {*request.fail_if_worse, alpha, metric_was_named});
    const char* outcome =
        gate.outcome == GateResult::passed ? "passed" : (gate.outcome == GateResult::failed ? "failed" : "undecided");
    document.summary.push_back({"gate", "", report::text(outcome)});
    document.summary.push_back({"gate_reason", "", report::text(gate.reason)});
    const bool is_said =
        judgements.front().series.flaw == gate.reason && document.headline.size() == 1 && document.closing.empty();
    document.closing.push_back(fmt::format("Gate {}{}.", outcome, is_said ? ", for that reason" : ": " + gate.reason));
    return {std::move(document),
            gate.outcome,
            std::ranges::any_of(obstacles, &experiment::Obstacle::is_failure),
            {judgements.begin(), judgements.end()}};
}

void drop_benchmark_if_single(report::Table& table) {
    const auto column = std::ranges::find(table.columns, "benchmark", &report::Column::key) - table.columns.begin();
    const auto is_named = [&](const auto& row) { return !std::get<std::string>(row[column].value).empty(); };
    if (std::ranges::any_of(table.rows, is_named)) return;
    table.columns.erase(table.columns.begin() + column);
    for (auto& row : table.rows) row.erase(row.begin() + column);
}

}  // namespace perfgap::answers
