#include "cli/comparison.h"

#include <algorithm>
#include <array>

#include "base/units.h"

namespace perfgap::cli {

void add_verdict_options(Command& command, VerdictOptions& options) {
    command
        .option("--metric", "NAME", "The metric for the headline, the stopping rule and the gate",
                [&options](const std::string& name) { options.metric = name; })
        .option("--margin", "PERCENT", "An interval within this counts as the same (default 1%)",
                parsed(options.margin, parse_fraction))
        .option("--fail-if-worse", "PERCENT", "Exit with 3 on a loss above this, and with 4 if one is not ruled out",
                parsed(options.fail_if_worse, parse_fraction));
    add_confidence_option(command, options.confidence);
    add_output_options(command, options.output);
}

void apply(const VerdictOptions& options, experiment::Experiment& experiment) {
    experiment.primary_metric = options.metric.value_or(experiment.primary_metric);
    experiment.metric_was_named = experiment.metric_was_named || options.metric;
    experiment.margin = options.margin.value_or(experiment.margin);
    experiment.confidence = options.confidence.value_or(experiment.confidence);
}

int emit_with_gate(report::Document& document, std::span<const experiment::Judgement> judgements,
                   std::span<const experiment::Obstacle> obstacles, double alpha, bool metric_was_named,
                   const VerdictOptions& options) {
    int exit_code = 0;
    if (options.fail_if_worse) {
        // In the order of GateResult::Outcome.
        constexpr std::array<std::pair<const char*, int>, 3> outcomes{{{"passed", 0}, {"failed", 3}, {"undecided", 4}}};
        const auto gate = check_gate(judgements, obstacles, {*options.fail_if_worse, alpha, metric_was_named});
        const auto [outcome, code] = outcomes[gate.outcome];
        document.summary.push_back({"gate", "", report::text(outcome)});
        document.summary.push_back({"gate_reason", "", report::text(gate.reason)});
        const auto says_why = [&](const std::string& sentence) {
            return sentence.find(gate.reason) != std::string::npos;
        };
        const bool is_said = std::ranges::any_of(document.headline, says_why);
        document.headline.push_back(
            fmt::format("Gate {}{}.", outcome, is_said ? ", for that reason" : ": " + gate.reason));
        exit_code = std::ranges::any_of(obstacles, &experiment::Obstacle::is_failure) ? 1 : code;
    }
    emit(document, options.output);
    return exit_code;
}

}  // namespace perfgap::cli
