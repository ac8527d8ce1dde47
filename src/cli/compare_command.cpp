#include "base/units.h"
#include "cli/commands.h"
#include "cli/plan_options.h"
#include "cli/progress.h"
#include "experiment/revisions/builds.h"
#include "experiment/verdicts/inquiry.h"

namespace perfgap::cli {
namespace {

// The exit code: 0 if the stopping rule was reached.
int run_plan(const experiment::Plan& plan, experiment::Store& store, std::vector<std::string>& warnings) {
    return run_interruptibly([&] {
        Progress progress;
        experiment::Observer observer = progress.observer();
        experiment::Status last;
        observer.status = [&last, show = observer.status](const experiment::Status& status) { show(last = status); };
        experiment::run_experiment(plan, store, observer, experiment::investigate);
        const auto& precision = plan.stopping.precision;
        if (precision && (!last.standing || last.standing->blocks_for_precision > last.tally.timed_blocks)) {
            warnings.push_back(
                fmt::format("a precision of {} was not reached in {} blocks; allow more with --runs or --budget",
                            format_percent(*precision), last.tally.timed_blocks));
        }
    });
}

int compare(const PlanOptions& options, const experiment::Plan& plan, std::string patch = "") {
    experiment::Manifest fresh = experiment::manifest_for(plan);
    apply(options.verdict, fresh.experiment);
    experiment::Store store(options.out, std::move(fresh));
    experiment::Manifest& manifest = store.manifest();
    manifest.patch = std::move(patch);
    const std::string directory = options.out.empty() ? store.directory().string() : options.out;
    std::ranges::for_each(store.notices(), tell_user);
    if (options.out.empty()) tell_user("Storing the runs in " + directory);
    if (manifest.tally.blocks > 0)
        tell_user(fmt::format("Resuming after {} blocks in {}", manifest.tally.blocks, directory));

    std::vector<std::string> warnings;
    const int failure = run_plan(plan, store, warnings);
    if (manifest.tally.blocks == 0) return failure;
    if (!manifest.finished) {
        warnings.push_back(
            fmt::format("the experiment stopped early; its {} complete blocks are kept in {}, which --out resumes",
                        manifest.tally.blocks, directory));
    }
    experiment::add_notes(manifest.experiment, warnings);
    experiment::Experiment measured = manifest.experiment;
    if (failure != 0) measured.shortfalls.emplace_back("the experiment stopped early");
    answers::VerdictRequest request = options.verdict;
    request.presentation = options.output;
    const int verdict =
        emit_verdicts(judge_experiment(std::move(measured), request, std::move(warnings)), options.output);
    return failure != 0 ? failure : verdict;
}

std::vector<Path> outputs_of(const PlanOptions& options) {
    std::vector<Path> outputs{options.out, options.output.html_file};
    for (const auto* destination : {&options.output.bencher, &options.output.github_benchmark}) {
        if (*destination) outputs.push_back((*destination)->name());
    }
    std::erase(outputs, Path());
    return outputs;
}

int compare_revisions(const PlanOptions& options) {
    const std::vector<std::string>& words = options.commands;
    const experiment::Plan plan = make_plan_of_revisions(options, 1);
    experiment::PlanOfRevisions built;
    const int failure = run_interruptibly([&] {
        Progress progress;
        const experiment::Observer observer = progress.observer();
        experiment::Builds builds(plan, observer);
        experiment::Repository& git = builds.repository();
        built =
            builds.plan_for({git.commit_named(words[0]),
                             words.size() == 3 ? git.commit_named(words[1]) : git.working_tree(outputs_of(options))});
    });
    return failure != 0 ? failure : compare(options, built.plan, std::move(built.patch));
}

}  // namespace

void add_compare(Command& root) {
    const auto options = std::make_shared<PlanOptions>();
    const auto has_refs = std::make_shared<bool>();
    Command command = root.subcommand("compare", "Is B slower than A, by how much, and why?");
    command.arguments("COMMAND", options->commands, "Two or more shell commands; the first is the baseline")
        .option("--plan", "FILE", "A TOML plan; the other options override it", options->plan_file)
        .flag("--refs", "The arguments are REF_A [REF_B] COMMAND: two git revisions, or one and the working tree",
              *has_refs)
        .footer(
            "Examples:\n"
            "  perfgap compare 'java -jar old.jar' 'java -jar new.jar'\n"
            "  perfgap compare --refs main --build 'mvn -q package' 'java -jar target/benchmarks.jar'\n"
            "  perfgap compare 'java -jar old.jar {port}' 'java -jar new.jar {port}' \\\n"
            "      --load 'wrk -d{seconds}s http://127.0.0.1:{port}/'");
    add_plan_options(command, *options);
    command.action([options, has_refs] {
        if (*has_refs) return compare_revisions(*options);
        const experiment::Plan plan = make_plan(*options);
        if (!plan.build.empty())
            throw UsageError("--build is for --refs; to build once before other commands, use --setup");
        return compare(*options, plan);
    });
}

}  // namespace perfgap::cli
