#include "cli/comparison.h"

#include "answers/comparison/history_formats.h"
#include "base/units.h"

namespace perfgap::cli {

void add_verdict_options(Command& command, answers::VerdictRequest& options, VerdictOutput& output) {
    command
        .option("--metric", "NAME",
                "The metric for the headline, the stopping rule and the gate; for runs, also several with commas",
                [&options](const std::string& name) { options.metric = name; })
        .option("--margin", "PERCENT", "An interval within this counts as the same (default 1%)",
                parsed(options.margin, parse_fraction))
        .option("--fail-if-worse", "PERCENT", "Exit with 3 on a loss above this, and with 4 if one is not ruled out",
                parsed(options.fail_if_worse, parse_fraction));
    if (command.front_end().is_terminal()) {
        command
            .option("--bencher", "FILE", "Also write B's results for Bencher",
                    [&output](const std::string& name) { output.bencher.emplace(name, answers::bencher_kind()); })
            .option("--github-benchmark", "FILE", "The same for github-action-benchmark",
                    [&output](const std::string& name) {
                        output.github_benchmark.emplace(name, answers::github_benchmark_kind());
                    });
    }
    add_confidence_option(command, options.confidence);
    add_output_options(command, output);
}

int emit_verdicts(const answers::Verdicts& verdicts, const VerdictOutput& output) {
    using experiment::GateResult;
    emit(verdicts.document, output);
    if (output.bencher) output.bencher->write(answers::for_bencher(verdicts.judgements));
    if (output.github_benchmark) output.github_benchmark->write(answers::for_github_benchmark(verdicts.judgements));
    if (verdicts.run_failed) return 1;
    return verdicts.gate == GateResult::failed ? 3 : (verdicts.gate == GateResult::undecided ? 4 : 0);
}

}  // namespace perfgap::cli
