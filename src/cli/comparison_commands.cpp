// The commands that compare what has been measured already.

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/comparison.h"
#include "cli/filter_options.h"
#include "experiment/store/store.h"

namespace perfgap::cli {
namespace {

// With one file a side, --vs is not needed.
void take_second_as_b(std::vector<std::string>& a, std::vector<std::string>& b) {
    if (!b.empty() || a.size() != 2) return;
    b = {a.back()};
    a.pop_back();
}

experiment::DecimalMark parse_decimal_mark(const std::string& text) {
    if (text == "point" || text == ".") return experiment::DecimalMark::point;
    if (text == "comma" || text == ",") return experiment::DecimalMark::comma;
    throw UsageError("'{}' is neither point nor comma", text);
}

void add_work(std::vector<double>& work, const std::string& text) {
    // "1,000" must not pass for two files' work: parts with leading zeros are refused.
    for (const std::string_view part : split(text, ',')) {
        const auto number = parse_number(trim(part));
        if (!number || *number <= 0 || (part.starts_with('0') && !part.starts_with("0.")))
            throw UsageError("'{}' is not a number of operations", text);
        work.push_back(*number);
    }
}

}  // namespace

void add_report(Command& root) {
    struct ReportOptions {
        std::vector<std::string> directories;
        answers::VerdictRequest request;
        VerdictOutput output;
    };
    const auto options = std::make_shared<ReportOptions>();
    Command command =
        root.subcommand("report", "Analyse the stored runs of compare again, merging several directories");
    command.arguments("DIR", options->directories, "Run directories of one experiment");
    add_verdict_options(command, options->request, options->output);
    command.action([options, &front_end = command.front_end()] {
        if (options->directories.empty()) throw UsageError("name a run directory that perfgap compare has written");
        front_end.admit(options->directories);
        std::vector<std::string> warnings;
        auto experiment = experiment::load_runs({options->directories.begin(), options->directories.end()}, warnings);
        options->request.presentation = options->output;
        apply(options->request, experiment);
        experiment::add_notes(experiment, warnings);
        return emit_verdicts(judge_experiment(std::move(experiment), options->request, std::move(warnings)),
                             options->output);
    });
}

void add_stats(Command& root) {
    const auto options = std::make_shared<answers::StatsRequest>();
    const auto output = std::make_shared<VerdictOutput>();
    const auto direction = [options](bool higher) {
        return [options, higher](const std::string& metric) { options->higher_is_better[to_lower(metric)] = higher; };
    };
    Command command = root.subcommand("stats", "Give the verdict of compare for results that were measured elsewhere");
    command.arguments("FILES", options->a, "A's results, from a benchmark harness or a load generator, or as a table")
        .list("--vs", "FILES", "B's results; not needed with one file a side", options->b)
        .option("--higher-is-better", "METRIC", "For a column whose name does not say so", direction(true))
        .option("--lower-is-better", "METRIC", "The opposite", direction(false))
        .option("--decimal", "point|comma", "The decimal mark, where the file does not show it",
                parsed(options->read.decimal_mark, parse_decimal_mark));
    add_verdict_options(command, *options, *output);
    command.action([options, output] {
        take_second_as_b(options->a, options->b);
        options->presentation = *output;
        return emit_verdicts(judge_results(*options), *output);
    });
}

void add_diff(Command& root) {
    const auto options = std::make_shared<answers::DiffRequest>();
    Command command = root.subcommand("diff", "Explain the difference between existing profiles");
    command.arguments("FILES", options->a.files, "A's profiles")
        .list("--vs", "FILES", "B's profiles; not needed with one file a side", options->b.files)
        .option("--work-a", "N[,N...]", "The operations done in each of A's profiles",
                [options](const auto& text) { add_work(options->a.work, text); })
        .option("--work-b", "N[,N...]", "The same for B",
                [options](const auto& text) { add_work(options->b.work, text); })
        .option("-e,--event", "EVENT", "The samples to compare (default cpu)", options->event);
    add_idle_option(command, options->with_idle);
    add_folding_option(command, options->filter);
    add_filter_options(command, options->filter);
    command
        .option("--from-b", "TIME", "Give B a range of its own, and compare per second; B may be A's files",
                parsed(options->from_b, parse_seconds))
        .option("--to-b", "TIME", "The end of that range", parsed(options->to_b, parse_seconds));
    add_confidence_option(command, options->confidence);
    answer_with(command, options, [&front_end = command.front_end()](answers::DiffRequest request) {
        front_end.admit(request.b.files);
        request.load = front_end.loader_of(request.a.files);
        take_second_as_b(request.a.files, request.b.files);
        return diff(std::move(request));
    });
}

}  // namespace perfgap::cli
