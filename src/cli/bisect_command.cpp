#include "answers/comparison/bisection.h"
#include "cli/commands.h"
#include "cli/plan_options.h"
#include "cli/progress.h"

namespace perfgap::cli {
namespace {

int bisect(const PlanOptions& options) {
    const std::vector<std::string>& words = options.commands;
    const experiment::Plan plan = make_plan_of_revisions(options, 2);
    const Path folder = options.out.empty() ? experiment::new_bisection_folder() : Path(options.out);
    if (options.out.empty()) tell_user(fmt::format("Storing the runs in {}, which --out resumes", folder.string()));
    experiment::Bisection found;
    const int failure = run_interruptibly([&] {
        Progress progress;
        const auto set_standards = [&](experiment::Experiment& experiment) { apply(options.verdict, experiment); };
        found = experiment::bisect(plan, words[0], words[1], folder, set_standards, progress.observer());
    });
    if (failure != 0) return failure;
    answers::VerdictRequest request = options.verdict;
    request.presentation = options.output;
    return emit_verdicts(judge_bisection(found, request), options.output);
}

}  // namespace

void add_bisect(Command& root) {
    const auto options = std::make_shared<PlanOptions>();
    Command command = root.subcommand("bisect", "Which commit made it slower or bigger, and why?");
    command.arguments("COMMAND", options->commands, "GOOD BAD COMMAND: two git revisions, and what to run in each")
        .footer("Example:\n  perfgap bisect v1.2 v1.3 --build 'mvn -q package' 'java -jar target/app.jar'");
    add_plan_options(command, *options);
    command.action([options] { return bisect(*options); });
}

}  // namespace perfgap::cli
