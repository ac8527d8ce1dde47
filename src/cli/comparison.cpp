#include "cli/comparison.h"

#include "base/error.h"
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
    experiment.margin = options.margin.value_or(experiment.margin);
    experiment.confidence = options.confidence.value_or(experiment.confidence);
}

int emit_with_gate(report::Document& document, std::span<const experiment::Judgement> judgements,
                   const VerdictOptions& options) {
    int exit_code = 0;
    if (options.fail_if_worse) {
        const auto conclude = [&](const char* outcome, const char* reason, int code) {
            document.summary.push_back({"gate", "", report::text(outcome)});
            document.headline.push_back(fmt::format("Gate {}: a loss above {} is {}.", outcome,
                                                    format_percent(*options.fail_if_worse), reason));
            exit_code = code;
        };
        switch (experiment::check_gate(judgements, *options.fail_if_worse)) {
            case experiment::Gate::passed:
                conclude("passed", "ruled out", 0);
                break;
            case experiment::Gate::failed:
                conclude("failed", "shown", 3);
                break;
            case experiment::Gate::undecided:
                conclude("undecided", "neither shown nor ruled out", 4);
                break;
        }
    }
    emit(document, options.output);
    return exit_code;
}

}  // namespace perfgap::cli
