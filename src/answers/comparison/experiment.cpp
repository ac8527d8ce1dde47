#include <fmt/format.h>

#include <algorithm>

#include "answers/comparison/attribution.h"
#include "answers/comparison/code_layout.h"
#include "answers/comparison/conditions.h"
#include "answers/comparison/verdicts.h"
#include "answers/jit/sections.h"
#include "base/error.h"
#include "experiment/verdicts/evidence.h"
#include "experiment/verdicts/explanation.h"
#include "jit/formats/readers.h"

namespace perfgap::answers {
namespace {

using experiment::Experiment;
using experiment::Judgement;

// Scripts get one table under each key, so further comparisons add their rows to the first one's tables.
void add_rows(std::vector<report::Table>& tables, report::Table table) {
    const auto earlier = std::ranges::find(tables, table.key, &report::Table::key);
    if (earlier == tables.end()) {
        tables.push_back(std::move(table));
        return;
    }
    std::ranges::move(table.rows, std::back_inserter(earlier->rows));
    earlier->default_limit = std::min<size_t>(earlier->default_limit + table.default_limit, 20);
    earlier->detail = earlier->detail && table.detail;
    earlier->note.clear();
    for (size_t i = 0; i < table.columns.size(); ++i) {
        if (earlier->columns[i].title != table.columns[i].title) earlier->columns[i].title = "other";
    }
    const auto significant = std::ranges::find(table.columns, "significant", &report::Column::key);
    if (significant == table.columns.end()) return;
    std::ranges::stable_partition(earlier->rows, [column = significant - table.columns.begin()](const auto& row) {
        return std::get<bool>(row[column].value);
    });
}

void check_primary_was_measured(const Experiment& experiment) {
    std::set<std::string> measured;
    for (const experiment::Launch& launch : experiment.launches) {
        for (const auto& [name, value] : launch.metrics) measured.insert(name);
    }
    if (measured.empty() || measured.contains(experiment.primary_metric)) return;
    throw UsageError("the metric '{}' was not measured; there are: {}", experiment.primary_metric,
                     fmt::join(measured, ", "));
}

void say(report::Document& document, std::string sentence) {
    if (!sentence.empty()) document.headline.push_back(std::move(sentence));
}

void add_section(report::Document& document, report::Document section) {
    for (std::string& sentence : section.headline) say(document, std::move(sentence));
    for (report::Table& table : section.tables) add_rows(document.tables, std::move(table));
    std::ranges::move(section.figures, std::back_inserter(document.figures));
}

void report_explanation(report::Document& document, const Experiment& experiment, const experiment::Pairing& pairing,
                        const experiment::Explanation& explanation, bool with_figures) {
    const AttributionView view{explanation.costs,
                               explanation.attribution,
                               explanation.total_change,
                               experiment.server ? "CPU per request" : "CPU time",
                               pairing.a,
                               pairing.b,
                               pairing.name,
                               standards_of(experiment).alpha};
    report::Document section =
        explanation_section(view, &explanation.events, experiment.server ? " per request" : "", with_figures);
    add_section(document, std::move(section));
}

void report_pairing(report::Document& document, const Experiment& experiment, const experiment::Pairing& pairing,
                    std::span<const Judgement> judgements, bool with_figures, experiment::RecordingWarnings& warnings) {
    const double alpha = standards_of(experiment).alpha;
    const Judgement& primary =
        *std::ranges::find(judgements, pairing.name, [](const Judgement& j) { return j.series.benchmark; });
    say(document, verdict_sentence(primary, experiment.margin));
    if (!failure_in(experiment, pairing).empty()) return;  // the gap would be that of the work that was not done
    if (gap_is_waiting(experiment, pairing, primary)) {
        say(document,
            fmt::format("CPU time did not grow with it: {} waits more, or does less in parallel.", pairing.b));
    }
    std::array<std::vector<jit::CompilerRun>, 2> jit_runs;
    std::array<std::vector<codecache::Sketch>, 2> layouts;
    const auto look_at = [&](size_t side, const profile::Profile& recording, profile::TimeRange range) {
        jit::CompilerRun run = jit::run_of_recording(recording, range);
        if (!run.compilations.empty()) jit_runs[side].push_back(std::move(run));
        if (auto sketch = codecache::sketch_of(recording, range)) layouts[side].push_back(std::move(*sketch));
    };
    if (const auto explanation = explain(experiment, pairing, warnings, look_at)) {
        report_explanation(document, experiment, pairing, *explanation, with_figures);
        if (std::min(explanation->launches_a, explanation->launches_b) == 1) {
            warnings.lines.insert(
                "with one profile a side, the intervals of modules and symbols cover sampling noise only");
        }
    }
    if (!jit_runs[0].empty() && !jit_runs[1].empty()) {
        report::Document section = jit_section(
            {{jit_runs[0], jit_runs[1]}, {pairing.a, pairing.b}, pairing.name, experiment.confidence, alpha},
            with_figures);
        add_section(document, std::move(section));
    }
    if (const auto changes = codecache::compare_layouts(layouts[0], layouts[1], alpha); !changes.empty()) {
        say(document, layout_sentence(changes, pairing, alpha));
        add_rows(document.tables, layout_change_table(changes, pairing, alpha));
    }
    say(document, side_effects_sentence(judgements, pairing.name));
    const std::vector<experiment::Setting> settings = differing_settings(experiment, pairing);
    say(document, settings_sentence(settings, pairing, runtime_words(experiment)));
    add_rows(document.tables, settings_table(settings, pairing, runtime_words(experiment)));
}

}  // namespace

void apply(const VerdictRequest& request, experiment::Experiment& experiment) {
    experiment.primary_metric = request.metric.value_or(experiment.primary_metric);
    experiment.metric_was_named = experiment.metric_was_named || request.metric;
    experiment.margin = request.margin.value_or(experiment.margin);
    experiment.confidence = request.confidence.value_or(experiment.confidence);
}

Verdicts judge_experiment(Experiment experiment, const VerdictRequest& request, std::vector<std::string> warnings) {
    experiment.margin = experiment::margin_under(request.fail_if_worse, experiment.margin);
    check_primary_was_measured(experiment);
    const std::vector<Judgement> judgements = judge(experiment);
    report::Document document{.title = "perfgap compare", .warnings = std::move(warnings)};
    document.figures = run_plots(judgements, experiment.confidence);
    if (auto warm_up = warm_up_figure(experiment)) document.figures.push_back(std::move(*warm_up));

    experiment::RecordingWarnings recording_warnings;
    for (const experiment::Pairing& pairing : pairings_of(experiment)) {
        report_pairing(document, experiment, pairing, judgements, request.presentation.with_page, recording_warnings);
    }
    std::ranges::for_each(document.tables, drop_benchmark_if_single);
    document.tables.insert(document.tables.begin(), metrics_table(judgements, experiment.confidence));
    // Scripts may count on these, whether or not anything was profiled.
    for (const char* key : {"modules", "symbols"}) {
        if (std::ranges::count(document.tables, key, &report::Table::key) == 0)
            document.tables.push_back({.key = key, .columns = {{"name"}}});
    }
    if (report::Table cold = cold_starts_table(experiment); !cold.rows.empty())
        document.tables.push_back(std::move(cold));
    document.tables.push_back(statistics_table(judgements));
    document.tables.push_back(variants_table(experiment));
    document.tables.push_back(launches_table(experiment));

    const auto is_undecided = [](const Judgement& j) { return j.series.primary && j.more_runs; };
    if (!experiment.side_by_side && std::ranges::any_of(judgements, is_undecided)) {
        document.headline.emplace_back(
            "If the commands can run at the same time, --side-by-side usually decides sooner.");
    }
    std::ranges::move(doubt_warnings(experiment), std::back_inserter(document.warnings));
    std::ranges::copy(recording_warnings.lines, std::back_inserter(document.warnings));
    const std::vector<experiment::Obstacle> obstacles = obstacles_in(experiment);
    Verdicts verdicts = with_gate(std::move(document), judgements, obstacles, request, standards_of(experiment).alpha,
                                  experiment.metric_was_named);
    const auto has_no_valid_run = [](const Judgement& j) { return j.series.primary && j.change.runs == 0; };
    verdicts.run_failed = std::ranges::any_of(obstacles, &experiment::Obstacle::is_failure) ||
                          std::ranges::any_of(judgements, has_no_valid_run);
    return verdicts;
}

}  // namespace perfgap::answers
