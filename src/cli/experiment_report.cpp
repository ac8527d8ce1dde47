#include "cli/comparison.h"
#include "cli/sections/verdicts.h"
#include "experiment/verdict.h"

namespace perfgap::cli {

int report_experiment(const experiment::Experiment& experiment, const VerdictOptions& options,
                      std::vector<std::string> warnings) {
    const auto judgements = experiment::judge(experiment);
    report::Document document{.title = "perfgap compare", .warnings = std::move(warnings)};
    for (const auto& judgement : judgements) {
        if (judgement.series.primary) document.headline.push_back(verdict_sentence(judgement, experiment.margin));
    }
    document.tables = {metrics_table(judgements, experiment.confidence), statistics_table(judgements)};
    return emit_with_gate(document, judgements, options);
}

}  // namespace perfgap::cli
