#include "base/error.h"
#include "cli/commands.h"
#include "cli/comparison.h"
#include "experiment/store.h"

namespace perfgap::cli {

void add_report(Command& root) {
    struct Options {
        std::vector<std::string> directories;
        VerdictOptions verdict;
    };
    const auto options = std::make_shared<Options>();
    Command command =
        root.subcommand("report", "Analyse the stored runs of compare again, merging several directories");
    command.arguments("DIR", options->directories, "Run directories of one experiment");
    add_verdict_options(command, options->verdict);
    command.action([options] {
        if (options->directories.empty()) throw UsageError("name a run directory that perfgap compare has written");
        std::vector<std::string> warnings;
        auto experiment = experiment::load_runs({options->directories.begin(), options->directories.end()}, warnings);
        apply(options->verdict, experiment);
        experiment::add_notes(experiment, warnings);
        return report_experiment(std::move(experiment), options->verdict, std::move(warnings));
    });
}

}  // namespace perfgap::cli
