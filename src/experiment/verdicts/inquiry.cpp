#include "experiment/verdicts/inquiry.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "causes/suspects.h"
#include "changes/diff_lines.h"
#include "experiment/verdicts/basis.h"
#include "experiment/verdicts/explanation.h"
#include "recording/suspects.h"

namespace perfgap::experiment {
namespace {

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

MetricQuestion question_of(const Experiment& experiment, const Pairing& pairing, const Judgement& subject,
                           const causes::Round& round, const Differences& differences) {
    MetricQuestion question = basis_of(experiment, pairing, subject, round);
    question.gap = gap_in(subject.series);
    question.gap.value /= question.to_metric;
    question.gap.standard_error /= std::abs(question.to_metric);
    question.gap_is_shown = differs(subject);
    question.alpha = standards_of(experiment).alpha;
    question.code = stored_code_of(experiment, pairing.b);
    if (subject.series.metric != "time_to_ready") question.calls = counted_calls(experiment, pairing);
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
        const Judgement& subject = subject_of(judgements, pairing);
        const std::optional<Explanation> explanation = explain(experiment, pairing, subject.series, said_later);
        const std::string& source = experiment.source_of(pairing.option_set);
        const bool is_of_start = subject.series.metric == "time_to_ready";
        if (is_of_start) suspects.try_emplace(source, Suspects{.profiles = std::clamp<int>(subject.change.runs, 3, 6)});
        if (!explanation) continue;
        const causes::Evidence& evidence = explanation->natural.evidence;
        if (!comparisons.contains(pairing.b)) {
            changes::CodeComparison code =
                changes::compare_code(paths_run_by(manifest.code, pairing.a), paths_run_by(manifest.code, pairing.b),
                                      sampled_methods(evidence));
            changes::add_diff_lines(code, manifest.patch);
            for (auto& [name, change] : code.methods) {
                for (std::string& line : change.diff) line = Redactor().output(line);
            }
            comparisons[pairing.b] = nlohmann::json::parse(to_json(code));
            experiment.code_comparison = comparisons.dump();
        }
        if (is_of_start) continue;
        const causes::Suspects found = choose_suspects(
            explanation->natural,
            question_of(experiment, pairing, subject, explanation->natural, differences_of(experiment, pairing)),
            experiment.sequential);
        // In a suite, only the benchmarks that changed are followed up.
        if (experiment.benchmarks.size() > 1 && !differs(subject)) continue;
        Suspects& all = suspects.try_emplace(source, Suspects{.is_settled = true}).first->second;
        all.is_settled = all.is_settled && found.is_settled;
        if (found.counted.empty() && found.isolated.empty()) continue;
        add_new(all.isolated, found.isolated, recording::most_isolated);
        add_new(all.counted, found.counted, recording::most_counted);
        const auto natural = static_cast<int>(evidence.launches_a);
        all.profiles = all.isolated.empty() ? 0 : std::min(natural, std::max(3, natural / 2));
    }
    return suspects;
}

}  // namespace perfgap::experiment
