#include "experiment/verdicts/inquiry.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "causes/suspects.h"
#include "experiment/verdicts/explanation.h"
#include "recording/suspects.h"

namespace perfgap::experiment {
namespace {

using causes::Basis;

// One object, with a member for each variant but the baseline.
changes::CodeComparison stored_code_of(const Experiment& experiment, const std::string& variant) {
    if (experiment.code_comparison.empty()) return {};
    const auto all = nlohmann::json::parse(experiment.code_comparison, nullptr, false);
    if (!all.is_object()) throw Error("the stored comparison of the sides' methods is damaged");
    return all.contains(variant) ? changes::comparison_from_json(all[variant].dump()) : changes::CodeComparison{};
}

std::map<std::string, causes::Calls, std::less<>> counted_calls(const Experiment& experiment, const Pairing& pairing) {
    const auto counts_of = [&](const std::string& variant) {
        const auto found = std::ranges::find_if(experiment.follow_ups, [&](const FollowUp& launch) {
            return launch.variant == variant && launch.option_set == pairing.option_set && !launch.calls.empty();
        });
        return found == experiment.follow_ups.end() ? Metrics() : found->calls;
    };
    std::map<std::string, causes::Calls, std::less<>> calls;
    const Metrics of_b = counts_of(pairing.b);
    for (const auto& [method, a] : counts_of(pairing.a)) {
        if (of_b.contains(method)) calls[method] = {a, of_b.at(method)};
    }
    return calls;
}

// Other measures of time and work are taken to move with CPU time: one percent for one percent.
double scale_from_cpu(const Series& metric, const Series& cpu, const Standards& standards) {
    const double cpu_a = stats::summarize(cpu.a).mean;
    double scale = metric.traits.higher_is_better ? -stats::summarize(metric.b).mean / cpu_a
                                                  : stats::summarize(metric.a).mean / cpu_a;
    // Where CPU time is not what limits the metric, it still accounts for no more than the gap.
    const stats::Estimate gap = gap_in(metric), cpu_gap = gap_in(cpu);
    const double most = gap.value / cpu_gap.value;
    if (std::max(gap.p_value(), cpu_gap.p_value()) < standards.alpha && most / scale > 0 && most / scale < 1)
        scale = most;
    return scale;
}

void choose_basis(MetricQuestion& question, const Experiment& experiment, const Pairing& pairing,
                  const Series& series) {
    const std::string& metric = series.metric;
    if (metric == "cpu" || metric == "cpu_per_op") return;
    if (metric == "wall") {
        question.basis = Basis::elapsed;
    } else if (metric == "allocated" || metric == "allocated_per_op") {
        question.basis = Basis::bytes;
        question.kind = causes::Kind::allocation;
    } else if (series.traits.measures_speed || metric.starts_with("cycles") || metric.starts_with("instructions")) {
        const Series cpu = series_of(experiment, pairing, experiment.server ? "cpu_per_op" : "cpu");
        question.to_metric = scale_from_cpu(series, cpu, standards_of(experiment));
    } else {
        question.basis = Basis::none;
    }
    if (std::isnormal(question.to_metric)) return;
    question.basis = Basis::none;
    question.to_metric = 1;
}

std::vector<Path> paths_run_by(const CodeRecord& record, const std::string& variant) {
    std::vector<Path> paths;
    for (const auto& [path, file] : record.files) {
        if (file.sides.contains(variant)) paths.emplace_back(path);
    }
    return paths;
}

void add_new(std::vector<std::string>& names, const std::vector<std::string>& more, size_t most) {
    for (const std::string& name : more) {
        if (names.size() < most && std::ranges::count(names, name) == 0) names.push_back(name);
    }
}

}  // namespace

MetricQuestion question_of(const Experiment& experiment, const Pairing& pairing, const Judgement& primary,
                           const Differences& differences) {
    MetricQuestion question;
    choose_basis(question, experiment, pairing, primary.series);
    question.gap = gap_in(primary.series);
    question.gap.value /= question.to_metric;
    question.gap.standard_error /= std::abs(question.to_metric);
    question.gap_is_shown = differs(primary);
    question.alpha = standards_of(experiment).alpha;
    question.code = stored_code_of(experiment, pairing.b);
    question.calls = counted_calls(experiment, pairing);
    question.setting = differences.cause;
    question.inputs_differ = differences.commands.inputs_differ;
    return question;
}

std::map<std::string, Suspects> investigate(Manifest& manifest) {
    Experiment& experiment = manifest.experiment;
    const std::vector<Judgement> judgements = judge(experiment);
    auto comparisons = nlohmann::json::object();
    std::map<std::string, Suspects> suspects;
    for (const Pairing& pairing : pairings_of(experiment)) {
        RecordingWarnings said_later;
        const std::optional<Explanation> explanation = explain(experiment, pairing, said_later);
        if (!explanation) continue;
        const causes::Evidence& evidence = explanation->natural.evidence;
        if (!comparisons.contains(pairing.b)) {
            comparisons[pairing.b] = nlohmann::json::parse(
                to_json(changes::compare_code(paths_run_by(manifest.code, pairing.a),
                                              paths_run_by(manifest.code, pairing.b), sampled_methods(evidence))));
            experiment.code_comparison = comparisons.dump();
        }
        const causes::Suspects found = choose_suspects(
            explanation->natural,
            question_of(experiment, pairing, primary_of(judgements, pairing), differences_of(experiment, pairing)));
        if (found.counted.empty() && found.isolated.empty()) continue;
        Suspects& all = suspects[pairing.option_set];
        add_new(all.isolated, found.isolated, recording::most_isolated);
        add_new(all.counted, found.counted, recording::most_counted);
        const auto natural = static_cast<int>(evidence.launches_a);
        all.profiles = std::min(natural, std::max(3, natural / 2));
    }
    return suspects;
}

}  // namespace perfgap::experiment
