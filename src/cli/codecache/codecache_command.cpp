#include <algorithm>

#include "base/destination.h"
#include "base/error.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/codecache/bench_command.h"
#include "cli/codecache/packing.h"
#include "cli/commands.h"
#include "cli/filter_options.h"
#include "cli/output.h"
#include "cli/record_running_jvm.h"
#include "codecache/front_end.h"
#include "profile/load.h"
#include "profile/series.h"

namespace perfgap::cli {
namespace {

constexpr double default_layout_seconds = 5, default_layout_interval = 0.001;

struct CodeCacheOptions {
    std::vector<std::string> files;
    std::optional<int> pid, process;
    std::optional<double> duration_seconds, interval_seconds;
    profile::Filter filter;
    bool replay = false;
    std::string plan_file, command;
    std::optional<double> confidence;
    OutputOptions output;
};

// Plans get edited by hand, so none is replaced.
Destination plan_destination(const Path& name) {
    return {name, {"a plan", [name](std::string_view) -> bool {
                       throw Error("{} exists already; name a new file for the plan", name.string());
                   }}};
}

void check_codecache_options(const CodeCacheOptions& options) {
    if (options.files.empty() == !options.pid) throw UsageError("name either a recording or a running JVM with --pid");
    if (!options.pid && (options.duration_seconds || options.interval_seconds)) {
        throw UsageError("--duration and --interval go with --pid");
    }
    if (options.duration_seconds.value_or(1) <= 0) throw UsageError("the duration must be more than 0");
    if (options.plan_file.empty() != trim(options.command).empty()) {
        throw UsageError("--write-plan and --command go together, since a recording does not hold its command");
    }
    if (!options.plan_file.empty()) plan_destination(options.plan_file);
}

// Adds what the CPU's counters showed meanwhile.
profile::Profile record_for_layout(const CodeCacheOptions& options, report::Document& hardware) {
    const ScratchFolder folder;
    const os::AgentSettings settings{.recording = folder.path() / "recording",
                                     .interval_seconds = options.interval_seconds.value_or(default_layout_interval),
                                     .duration_seconds = options.duration_seconds.value_or(default_layout_seconds)};
    const codecache::FrontEndCounters counters(*options.pid);
    record_running_jvm(*options.pid, settings);
    const codecache::FrontEndRates rates = counters.read();
    const auto rate = [](std::optional<double> value) { return value ? report::number(*value) : report::Cell{}; };
    hardware.summary = {{"itlb_misses_per_1000", rates.itlb_misses ? "iTLB misses per 1,000 instructions" : "",
                         rate(rates.itlb_misses)},
                        {"sparsity_per_1000", "", rate(rates.sparsity)}};
    if (!counters.why_none().empty()) {
        hardware.summary.push_back({"no_counters", "No hardware counters", report::text(counters.why_none())});
    }
    if (rates.sparsity) {
        hardware.headline.push_back(fmt::format(
            "The CPU finds the code {}: it counts {} events r11c per 1,000 instructions, and the threshold is {}.",
            rates.is_sparse() ? "sparse" : "dense", format_number(*rates.sparsity), codecache::sparsity_threshold));
    }
    return profile::load_profile(settings.recording);
}

profile::ProcessId choose_jvm(const profile::Profile& profile, const CodeCacheOptions& options,
                              std::vector<std::string>& warnings) {
    if (options.process) {
        const auto found = std::ranges::find(profile.processes, *options.process, &profile::Process::pid);
        if (found == profile.processes.end()) throw Error("it has no process {}", *options.process);
        return static_cast<profile::ProcessId>(found - profile.processes.begin());
    }
    const auto busiest = codecache::busiest_process(profile);
    if (!busiest && profile.code.empty()) {
        throw Error("it has no addresses of compiled code; make a recording with `perfgap record -e cpu`");
    }
    if (!busiest) throw Error("no CPU sample fell in generated code; the JVM was idle, or the filters left none");
    if (profile.processes.size() > 1) {
        warnings.push_back(
            fmt::format("this is the busiest of {} processes; `top --by process` lists them, and --process chooses one",
                        profile.processes.size()));
    }
    return *busiest;
}

void add_advice(const LayoutView& view, const CodeCacheOptions& options, report::Document& document) {
    const profile::Runtime& runtime = view.profile.processes[index_of(view.layout.hits.process)].runtime;
    const std::vector<codecache::Suggestion> suggestions = suggest_options(runtime, view.layout);
    document.tables.push_back(suggestions_table(suggestions));
    document.tables.back().detail = !view.layout.scattered && !view.layout.aliased && options.plan_file.empty();
    if (options.plan_file.empty()) return;
    if (suggestions.empty()) throw Error("this JVM has no option left that changes the layout, so there is no plan");
    plan_destination(options.plan_file).write(codecache::plan_for(options.command, suggestions));
    document.headline.push_back(fmt::format("To test the options, run: perfgap compare --plan {}", options.plan_file));
}

int run_codecache(const CodeCacheOptions& options) {
    check_codecache_options(options);
    report::Document hardware;
    profile::Profile profile =
        options.pid ? record_for_layout(options, hardware) : profile::load_profiles(options.files);
    const int64_t start = profile::time_span(profile).begin;
    apply_filter(options.filter, profile);

    const std::string source = options.pid ? fmt::format("--pid {}", *options.pid) : describe_files(options.files);
    report::Document document{.title = "perfgap codecache " + source, .warnings = profile.warnings};
    codecache::Layout layout;
    try {
        layout = analyse_layout(codecache::find_hits(profile, choose_jvm(profile, options, document.warnings)));
    } catch (const Error& error) {
        throw Error("{}: {}", source, error.what());
    }
    const LayoutView view{profile, layout, start, 1 - options.confidence.value_or(0.95)};
    describe_layout(view, document);
    std::ranges::move(hardware.headline, std::back_inserter(document.headline));
    std::ranges::move(hardware.summary, std::back_inserter(document.summary));
    document.tables = layout_tables(view);
    if (options.replay) {
        add_replay(view, document);
    } else if (layout.scattered || layout.aliased) {
        document.headline.emplace_back("What that costs depends on the CPU; --replay estimates it for this one.");
    }
    add_advice(view, options, document);
    if (!options.output.html_file.empty()) document.figures = layout_figures(view);
    emit(document, options.output);
    return 0;
}

}  // namespace

void add_codecache(Command& root) {
    const auto options = std::make_shared<CodeCacheOptions>();
    Command command = root.subcommand("codecache", "Show where the hot compiled code lies, and what the layout costs");
    command.arguments("FILE", options->files, "A recording with CPU samples, or the files of a continuous one")
        .option("--pid", "PID", "Record this running JVM instead", parsed(options->pid, parse_count))
        .option("--duration", "TIME", "How long to record it (default 5s)",
                parsed(options->duration_seconds, parse_seconds))
        .option("--interval", "TIME", "Time between its samples (default 1ms)",
                parsed(options->interval_seconds, parse_seconds))
        .option("--process", "PID", "Which JVM of the recording (default the busiest)",
                parsed(options->process, parse_count))
        .flag("--replay", "Estimate what packing the hot code would gain on this CPU", options->replay)
        .option("--write-plan", "FILE", "Write a plan for `compare` that tests the suggested options",
                options->plan_file)
        .option("--command", "COMMAND", "The command for that plan", options->command);
    add_filter_options(command, options->filter);
    add_confidence_option(command, options->confidence);
    add_output_options(command, options->output);
    command.action([options] { return run_codecache(*options); });
    add_codecache_bench(command);
}

}  // namespace perfgap::cli
