#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "answers/comparison/code_layout.h"
#include "answers/comparison/conditions.h"
#include "answers/comparison/elapsed.h"
#include "answers/comparison/memory.h"
#include "answers/comparison/verdicts.h"
#include "answers/comparison/why.h"
#include "answers/jit/sections.h"
#include "base/error.h"
#include "experiment/verdicts/evidence.h"
#include "experiment/verdicts/explanation.h"
#include "experiment/verdicts/inquiry.h"
#include "experiment/verdicts/memory.h"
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
    earlier->note.clear();
    for (size_t i = 0; i < table.columns.size(); ++i) {
        if (earlier->columns[i].title != table.columns[i].title) earlier->columns[i].title = "other";
    }
    const auto significant = std::ranges::find(table.columns, "significant", &report::Column::key);
    if (significant == table.columns.end() || table.key == "causes") return;
    std::ranges::stable_partition(earlier->rows, [column = significant - table.columns.begin()](const auto& row) {
        return std::get<bool>(row[column].value);
    });
}

void check_primary_was_measured(const Experiment& experiment) {
    std::set<std::string> measured;
    for (const experiment::Launch& launch : experiment.launches) {
        for (const auto& [name, value] : launch.metrics) measured.insert(name);
    }
    std::vector<std::string> wanted = experiment.more_metrics;
    wanted.push_back(experiment.primary_metric);
    for (const std::string& metric : wanted) {
        if (!measured.empty() && !measured.contains(metric))
            throw UsageError("the metric '{}' was not measured; there are: {}", metric, fmt::join(measured, ", "));
    }
    if (pairings_of(experiment).empty()) throw Error("the commands have no benchmark in common");
}

void add_sides(report::Document& document, const Experiment& experiment) {
    std::vector<std::string> revisions;
    for (const experiment::Variant& variant : experiment.variants) {
        const std::string built_from = variant.revision.empty() ? "" : variant.revision + ": ";
        document.sides.push_back({.title = variant.name, .cell = report::text(built_from + variant.command)});
        if (!variant.revision.empty()) revisions.push_back(fmt::format("{} is {}", variant.name, variant.revision));
    }
    if (!revisions.empty()) document.closing.push_back(fmt::format("{}.", fmt::join(revisions, ", and ")));
    for (const auto& [name, benchmark] : experiment.benchmarks) {
        if (benchmark.sides.size() < experiment.variants.size())
            document.warnings.push_back(
                fmt::format("only {} has the benchmark {}", fmt::join(benchmark.sides, " and "), name));
    }
}

void say(std::vector<std::string>& sentences, std::string sentence) {
    if (!sentence.empty()) sentences.push_back(std::move(sentence));
}

// All that is said of one pairing.
class PairingReport {
public:
    PairingReport(const Experiment& experiment, const experiment::Pairing& pairing,
                  std::span<const Judgement> judgements, bool with_figures, experiment::RecordingWarnings& warnings)
        : experiment_(experiment),
          pairing_(pairing),
          primary_(primary_of(judgements, pairing)),
          subject_(subject_of(judgements, pairing)),
          differences_(differences_of(experiment, pairing)),
          alpha_(standards_of(experiment).alpha),
          with_figures_(with_figures) {
        if (!failure_in(experiment, pairing).empty()) return;  // the gap would be that of the work that was not done
        const auto look = [this](auto&&... recording) { look_at(recording...); };
        const auto explanation = explain(experiment, pairing, subject_.series, warnings, look);
        if (explanation) {
            add_causes(*explanation, subject_);
            const causes::Evidence& evidence = explanation->natural.evidence;
            if (std::min(evidence.launches(0), evidence.launches(1)) == 1)
                warnings.lines.insert("with one profile a side, the intervals of causes cover sampling noise only");
        }
        const Judgement* memory = differs(subject_) ? nullptr : clear_change_of_memory(judgements, pairing_);
        add_memory(memory, explanation ? &explanation->natural.evidence : nullptr, warnings);
        if (gap_is_waiting(experiment, pairing, primary_) && main_cause.empty()) {
            section.headline.insert(
                section.headline.begin(),
                fmt::format("CPU time did not grow with it: {} waits more, or does less in parallel.", pairing.b));
        }
        add_compiled_code();
        std::vector<Judgement> untold;
        std::ranges::copy_if(judgements, std::back_inserter(untold), [&](const Judgement& other) {
            return &other != memory && (&other != &subject_ || other.series.traits.unit != Unit::bytes);
        });
        say(section.closing, side_effects_sentence(untold, pairing.name));
        say(section.closing, settings_sentence(differences_, pairing, runtime_words(experiment)));
        section.tables.push_back(settings_table(differences_, pairing, runtime_words(experiment)));
    }

    const Judgement& subject() const { return subject_; }

    report::Document section;
    std::string main_cause;  // empty unless it is significant

private:
    void look_at(size_t side, const profile::Profile& recording, profile::TimeRange range) {
        jit::CompilerRun run = jit::run_of_recording(recording, range);
        if (!run.compilations.empty()) jit_runs_[side].push_back(std::move(run));
        if (auto sketch = codecache::sketch_of(recording, range)) layouts_[side].push_back(std::move(*sketch));
    }

    void add_causes(const experiment::Explanation& explanation, const Judgement& subject) {
        const auto& [natural, isolated, events, cpu_change] = explanation;
        const experiment::MetricQuestion question = question_of(experiment_, pairing_, subject, natural, differences_);
        const causes::Ranking ranking = rank_causes(natural, isolated ? &*isolated : nullptr, question);
        const profile::Attribution attribution = attribute(natural.evidence.costs, natural.ruler, alpha_);
        const std::vector<profile::EventChange> changes = compare_events(events, alpha_);
        const stats::Estimate sampled{.value = attribution.total_b - attribution.total_a};
        const bool per_request = experiment_.server && subject.series.metric != "time_to_ready";
        const std::string per = per_request ? " per request" : (experiment_.benchmarks.empty() ? "" : " per operation");
        section = why_section({ranking, question, pairing_.a, pairing_.b, pairing_.name, subject.series.traits.unit,
                               question.to_metric, per, with_figures_},
                              {natural.evidence.costs, attribution, std::isnan(cpu_change.value) ? sampled : cpu_change,
                               per.empty() ? "CPU time" : "CPU" + per, pairing_.a, pairing_.b, pairing_.name, alpha_,
                               Unit::seconds, !std::isnan(cpu_change.value)},
                              &changes, with_figures_);
        if (with_figures_ && !subject.series.metric.starts_with("cpu")) {
            section.figures.front().note +=
                fmt::format(" That is of all threads, and so not the change in {} that the answer above explains.",
                            subject.series.traits.label);
        }
        shows_causes_ = !section.findings.empty();
        if (!subject.series.primary) section.headline.insert(section.headline.begin(), other_gap_sentence(subject));
        section.summary.push_back({"explained_metric", "", report::text(subject.series.metric)});
        if (const auto parts = divide_elapsed_time(natural); !parts.empty()) {
            const experiment::Series whole = per_request ? series_of(experiment_, pairing_, "latency") : subject.series;
            section.tables.push_back(elapsed_table(parts, whole, per_request, alpha_));
        }
        if (!ranking.causes.empty() && ranking.causes.front().difference.significant &&
            ranking.causes.front().delta() / question.gap.value > 0.1) {
            main_cause = short_name(ranking.causes.front().name);
        }
    }

    // Where nothing else is found, a clear change of memory is the answer.
    void add_memory(const Judgement* memory, const causes::Evidence* profiles,
                    experiment::RecordingWarnings& warnings) {
        const bool is_free = profiles != nullptr && !shows_causes_ && !experiment_.metric_was_named;
        const auto explanation =
            memory != nullptr && is_free ? explain(experiment_, pairing_, memory->series, warnings) : std::nullopt;
        if (explanation) {
            std::vector<report::Table> of_time = std::move(section.tables);
            add_causes(*explanation, *memory);
            std::ranges::copy_if(of_time, std::back_inserter(section.tables),
                                 [](const report::Table& table) { return table.key == "elapsed"; });
        } else if (memory != nullptr) {
            section.headline.insert(section.headline.begin(), other_gap_sentence(*memory));
            if (profiles != nullptr)
                say(section.closing,
                    fmt::format("`report` with --metric {} looks for its cause.", memory->series.metric));
        }
        const causes::MemoryPeaks peaks = memory_peaks(experiment_, pairing_, profiles);
        if (peaks.a.empty()) return;
        section.tables.push_back(peak_memory_table(peaks, pairing_, alpha_));
        const Judgement& told = memory != nullptr ? *memory : subject_;
        if (profiles == nullptr && told.series.metric == "peak_rss" && differs(told))
            say(section.headline, peak_memory_sentence(peaks, alpha_));
    }

    void add_compiled_code() {
        if (!jit_runs_[0].empty() && !jit_runs_[1].empty()) {
            report::Document jit = jit_section(
                {{jit_runs_[0], jit_runs_[1]}, {pairing_.a, pairing_.b}, pairing_.name, experiment_.confidence, alpha_},
                with_figures_);
            // What the compiler did mostly follows from the cause, so it is told only where none was found.
            if (main_cause.empty() && differs(primary_) && primary_.series.traits.unit != Unit::bytes)
                std::ranges::move(jit.headline, std::back_inserter(section.closing));
            std::ranges::move(jit.tables, std::back_inserter(section.tables));
            std::ranges::move(jit.figures, std::back_inserter(section.figures));
        }
        if (const auto changes = codecache::compare_layouts(layouts_[0], layouts_[1], alpha_); !changes.empty())
            section.tables.push_back(layout_change_table(changes, pairing_, alpha_));
    }

    const Experiment& experiment_;
    const experiment::Pairing& pairing_;
    const Judgement &primary_, &subject_;
    const experiment::Differences differences_;
    const double alpha_;
    const bool with_figures_;
    bool shows_causes_ = false;
    std::array<std::vector<jit::CompilerRun>, 2> jit_runs_;
    std::array<std::vector<codecache::Sketch>, 2> layouts_;
};

// The weightiest causes of the few benchmarks that changed most, each under its benchmark's name.
void add_causes_of_suite(report::Document& document,
                         std::vector<std::pair<const Judgement*, report::Document>> changed) {
    constexpr size_t most = 3;
    std::ranges::stable_sort(changed, std::greater{}, [](const auto& one) {
        return std::pair(one.first->verdict == experiment::Verdict::worse, std::abs(one.first->change.effect.value));
    });
    for (auto& [subject, section] : std::span(changed).first(std::min(changed.size(), most))) {
        if (section.findings.empty()) continue;
        report::Finding& finding = document.findings.emplace_back(std::move(section.findings.front()));
        finding.title += fmt::format(" [{}]", subject->series.benchmark);
        finding.reasons.resize(std::min<size_t>(finding.reasons.size(), 1));
        finding.diff.resize(std::min<size_t>(finding.diff.size(), 2));
    }
}

void tell_in_full(report::Document& document, report::Document section) {
    std::ranges::move(section.headline, std::back_inserter(document.headline));
    document.summary = std::move(section.summary);
    document.findings = std::move(section.findings);
    document.closing = std::move(section.closing);
}

// One pairing is told in full, as is the one benchmark of a suite that changed. Several are ranked in a table.
void report_pairings(report::Document& document, const Experiment& experiment, std::span<const Judgement> judgements,
                     bool with_figures, experiment::RecordingWarnings& warnings) {
    const std::vector<experiment::Pairing> pairings = pairings_of(experiment);
    const bool is_suite = !experiment.benchmarks.empty();
    document.headline = verdict_sentences(judgements, experiment.margin, is_suite ? "benchmarks" : "comparisons");
    std::map<std::string, std::string> main_causes;
    std::vector<std::pair<const Judgement*, report::Document>> told;
    for (const experiment::Pairing& pairing : pairings) {
        PairingReport one(experiment, pairing, judgements, with_figures, warnings);
        if (!one.main_cause.empty()) main_causes[pairing.name] = one.main_cause;
        for (report::Table& table : one.section.tables) add_rows(document.tables, std::move(table));
        std::ranges::move(one.section.figures, std::back_inserter(document.figures));
        if (pairings.size() == 1 || (is_suite && differs(one.subject())))
            told.emplace_back(&one.subject(), std::move(one.section));
    }
    if (told.size() == 1) {
        tell_in_full(document, std::move(told.front().second));
    } else {
        add_causes_of_suite(document, std::move(told));
    }
    std::ranges::for_each(document.tables, drop_benchmark_if_single);
    if (pairings.size() > 1) document.tables.push_back(ranking_table(judgements, main_causes, experiment.confidence));
}

}  // namespace

void apply(const VerdictRequest& request, experiment::Experiment& experiment) {
    if (request.metric) experiment.name_metrics(*request.metric);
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
    report_pairings(document, experiment, judgements, request.presentation.with_page, recording_warnings);
    document.tables.insert(document.tables.begin(), metrics_table(judgements, experiment.confidence));
    // Scripts may count on these, whether or not anything was profiled.
    for (const char* key : {"causes", "modules", "symbols"}) {
        if (std::ranges::count(document.tables, key, &report::Table::key) == 0)
            document.tables.push_back({.key = key, .columns = {{"name"}}});
    }
    if (report::Table cold = cold_starts_table(experiment); !cold.rows.empty())
        document.tables.push_back(std::move(cold));
    document.tables.push_back(statistics_table(judgements));
    document.tables.push_back(variants_table(experiment));
    document.tables.push_back(launches_table(experiment));
    for (report::Table& table : document.tables) table.detail = table.key != "ranking" && table.key != "cold_starts";
    add_sides(document, experiment);

    const auto is_undecided = [](const Judgement& j) { return j.series.primary && j.more_runs; };
    if (!experiment.side_by_side && std::ranges::any_of(judgements, is_undecided)) {
        document.closing.emplace_back(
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
