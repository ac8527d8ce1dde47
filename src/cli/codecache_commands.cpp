#include <cstdio>

#include "answers/codecache/codecache.h"
#include "base/destination.h"
#include "base/error.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/filter_options.h"
#include "cli/output.h"
#include "cli/record_running_jvm.h"
#include "os/waiting.h"
#include "profile/load.h"
#include "profile/series.h"

namespace perfgap::cli {
namespace {

constexpr double default_layout_seconds = 5, default_layout_interval = 0.001;

struct CodeCacheOptions : answers::LayoutRequest {
    std::vector<std::string> files;
    std::optional<int> pid;
    std::optional<double> duration_seconds, interval_seconds;
    std::string plan_file, command;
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

profile::Profile record_for_layout(const CodeCacheOptions& options,
                                   std::optional<answers::FrontEndReading>& front_end) {
    const ScratchFolder folder;
    const os::AgentSettings settings{.recording = folder.path() / "recording",
                                     .interval_seconds = options.interval_seconds.value_or(default_layout_interval),
                                     .duration_seconds = options.duration_seconds.value_or(default_layout_seconds)};
    const codecache::FrontEndCounters counters(*options.pid);
    record_running_jvm(*options.pid, settings);
    front_end = {counters.read(), counters.why_none()};
    return profile::load_profile(settings.recording);
}

report::Document show_layout(const CodeCacheOptions& options) {
    check_codecache_options(options);
    std::optional<answers::FrontEndReading> front_end;
    profile::Profile profile =
        options.pid ? record_for_layout(options, front_end) : profile::load_profiles(options.files);
    const std::string source =
        options.pid ? fmt::format("--pid {}", *options.pid) : profile::describe_files(options.files);
    auto [document, suggestions] = code_layout(std::move(profile), source, front_end, options);
    if (options.plan_file.empty()) return std::move(document);
    if (suggestions.empty()) throw Error("this JVM has no option left that changes the layout, so there is no plan");
    plan_destination(options.plan_file).write(codecache::plan_for(options.command, suggestions));
    document.headline.push_back(fmt::format("To test the options, run: perfgap compare --plan {}", options.plan_file));
    return std::move(document);
}

std::vector<int> parse_count_list(const std::string& text) {
    std::vector<int> counts;
    for (const std::string_view part : split(text, ',')) counts.push_back(parse_count(trim(part)));
    return counts;
}

std::function<void(double)> grid_progress() {
    constexpr double between_lines = 5;
    return [started = os::now(), last = os::now()](double done) mutable {
        if (os::now() - last < between_lines || done >= 1) return;
        last = os::now();
        std::fprintf(stderr, "%.0f%% done, %s to go\n", done * 100,
                     format_seconds((last - started) * (1 - done) / done).c_str());
    };
}

void add_codecache_bench(Command& codecache) {
    const auto options = std::make_shared<answers::GridRequest>();
    Command command = codecache.subcommand("bench", "Measure what scattered code costs on this CPU");
    command
        .option("--methods", "N,...", "Copies of the function (default 128,256,512,768,1024)",
                parsed(options->grid.methods, parse_count_list))
        .option("--groups", "G,...", "Groups to split them into, each in its own region (default 1,32,48,64,80,96,112)",
                parsed(options->grid.groups, parse_count_list))
        .option("--region", "BYTES", "Size and alignment of a region (default 2m)",
                parsed(options->grid.region, parse_bytes))
        .option("--digits", "N", "Length of the numbers that the function adds (default 40)",
                parsed(options->grid.digits, parse_count))
        .option("--rounds", "N", "Times that each layout is built and timed (default 20, or 6 with --jvm)",
                parsed(options->rounds, parse_count))
        .flag("--huge-pages", "Put the code on transparent huge pages", options->grid.huge_pages)
        .flag("--jvm", "Use methods that C2 compiled, on the JDK in JAVA_HOME or on PATH", options->jvm);
    add_confidence_option(command, options->confidence);
    answer_with(command, options,
                [](const answers::GridRequest& request) { return scatter_costs(request, grid_progress()); });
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
                [options](const std::string& name) {
                    options->plan_file = name;
                    options->wants_suggestions = true;
                })
        .option("--command", "COMMAND", "The command for that plan", options->command);
    add_filter_options(command, options->filter);
    add_confidence_option(command, options->confidence);
    answer_with(command, options, show_layout);
    add_codecache_bench(command);
}

}  // namespace perfgap::cli
