#include "cli/comparison.h"

#include "base/units.h"

namespace perfgap::cli {

void add_verdict_options(Command& command, answers::VerdictRequest& options, OutputOptions& output) {
    command
        .option("--metric", "NAME", "The metric for the headline, the stopping rule and the gate",
                [&options](const std::string& name) { options.metric = name; })
        .option("--margin", "PERCENT", "An interval within this counts as the same (default 1%)",
                parsed(options.margin, parse_fraction))
        .option("--fail-if-worse", "PERCENT", "Exit with 3 on a loss above this, and with 4 if one is not ruled out",
                parsed(options.fail_if_worse, parse_fraction));
    add_confidence_option(command, options.confidence);
    add_output_options(command, output);
}

int emit_verdicts(const answers::Verdicts& verdicts, const OutputOptions& output) {
    using experiment::GateResult;
    emit(verdicts.document, output);
    if (verdicts.run_failed) return 1;
    return verdicts.gate == GateResult::failed ? 3 : (verdicts.gate == GateResult::undecided ? 4 : 0);
}

}  // namespace perfgap::cli
