#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/error.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/record_continuously.h"
#include "cli/record_running_jvm.h"
#include "cli/recording_output.h"
#include "os/attach/find_jvm.h"
#include "os/machine.h"
#include "os/processes/run_with_agent.h"
#include "os/waiting.h"
#include "profile/load.h"

namespace perfgap::cli {
namespace {

constexpr double default_attach_seconds = 30;

struct RecordOptions {
    std::string output;
    std::string events;
    std::optional<int> pid;
    std::optional<double> duration_seconds;
    os::AgentSettings agent;
    std::vector<std::string> command;
    std::optional<os::Rotation> rotation;

    os::Rotation& rotating() { return rotation ? *rotation : rotation.emplace(); }
};

template <typename Number>
Number above_zero(Number value) {
    if (value <= 0) throw UsageError("it must be more than 0");
    return value;
}

uint64_t parse_period(std::string_view text) {
    const double period = parse_number(text).value_or(0);
    if (period < 1 || period > 1e15 || period != std::floor(period)) {
        throw UsageError("'{}' is not a number of events, such as 1000 or 1e6", text);
    }
    return static_cast<uint64_t>(period);
}

int parse_jvm(std::string_view text) {
    const bool is_number = text.find_first_not_of("+-.0123456789") == std::string_view::npos;
    return is_number ? parse_count(text) : os::find_jvm(text);
}

std::string count_processes(const profile::Profile& recorded) {
    std::map<std::pair<std::string_view, std::string_view>, size_t> counts;
    for (const profile::Process& process : recorded.processes)
        ++counts[{process.runtime.kind().process, process.runtime.kind().processes}];
    std::string text;
    for (const auto& [words, count] : counts)
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, count == 1 ? words.first : words.second);
    return text;
}

void warn_of_empty_recording(const std::string& consequence) {
    warn(fmt::format(
        "no JVM was recorded and no Ruby, so {}. The command must start one that inherits JAVA_TOOL_OPTIONS or RUBYOPT "
        "and can write to that file; sudo, containers and daemons that already run do not. A JVM that only writes a "
        "class archive, as under -Xshare:dump, runs no program and is not recorded",
        consequence));
}

void summarise(const Path& output) {
    const profile::Profile recorded = profile::load_processes(output);
    for (const std::string& warning : recorded.warnings) warn(warning);
    if (recorded.processes.empty()) return warn_of_empty_recording(output.string() + " holds no samples");
    tell_user(fmt::format("Recorded {} and {} of CPU time in {} ({})", count_processes(recorded),
                          format_seconds(profile::counters_within(recorded, {})["cpu"]), output.string(),
                          format_bytes(static_cast<double>(file_size(output)))));
}

// Processes that outlive the command run on without the agent.
int run_and_end_recording(const std::vector<std::string>& command, const os::AgentSettings& settings) {
    Descriptor file;
    const auto attend = [&] { os::attend_agents(file = os::open_recording(settings.recording)); };
    const int exit_code = os::run_with_agent(command, settings, {.before = attend});
    os::ask_agents_to_end(file);
    if (os::agents_are_writing(file)) tell_user("The command has left processes running; their recording ends here");
    if (!os::wait_until([&] { return !os::agents_are_writing(file); }, os::longest_wait_for_agents))
        warn("an agent did not confirm the end; its process may be stalled");
    return exit_code;
}

// That is how a server's recording ends. 124 is the code of timeout(1).
bool was_asked_to_stop(int exit_code) {
    return exit_code == 124 || exit_code == 128 + SIGINT || exit_code == 128 + SIGTERM || exit_code == 128 + SIGHUP;
}

int record_command(const std::vector<std::string>& command, const os::AgentSettings& settings,
                   RecordingOutput& output) {
    const int exit_code = run_and_end_recording(command, settings);
    bool failed = exit_code != 0 && !was_asked_to_stop(exit_code);
    try {
        os::check_room_for(output.path());
    } catch (const Error& error) {
        warn(error.what());
        failed = true;
    }
    try {
        const std::optional<Path> place = output.put_in_place(failed);
        if (place) summarise(*place);
        if (!place) warn_of_empty_recording(output.name().string() + " is still the earlier recording");
        // A script must not take the earlier recording for the new one.
        return exit_code == 0 && place != output.name() ? 1 : exit_code;
    } catch (const Error& error) {
        if (exit_code == 0) throw;
        warn(error.what());
        return exit_code;
    }
}

int record_jvm(pid_t pid, const os::AgentSettings& settings, RecordingOutput& output) {
    try {
        record_running_jvm(pid, settings);
    } catch (const Error&) {
        if (!output.is_empty()) output.put_in_place(true);
        throw;
    }
    if (output.is_empty()) throw Error("JVM {} ended before anything was recorded", pid);
    summarise(output.put_in_place(false).value());
    return 0;
}

int record(const RecordOptions& options) {
    if (options.output.empty() || options.output == "-") throw UsageError("name the recording's file with -o FILE");
    if (options.pid && !options.command.empty()) throw UsageError("give either --pid or a command, not both");
    if (!options.pid && options.command.empty()) {
        throw UsageError(
            "name the command to record, as in: -o FILE -- java -jar app.jar, or a running JVM with --pid");
    }
    if (options.duration_seconds.value_or(1) <= 0) throw UsageError("the duration must be more than 0");
    os::AgentSettings settings = options.agent;
    settings.recording = options.output;
    settings.duration_seconds =
        options.duration_seconds.value_or(options.pid && !options.rotation ? default_attach_seconds : 0);
    if (!options.events.empty()) settings.events = options.events.substr(1);

    if (options.rotation) {
        return options.pid ? record_jvm_continuously(*options.pid, settings, *options.rotation)
                           : record_command_continuously(options.command, settings, *options.rotation);
    }
    RecordingOutput output(options.output);
    settings.recording = output.path();
    return options.pid ? record_jvm(*options.pid, settings, output) : record_command(options.command, settings, output);
}

}  // namespace

void add_record(Command& root) {
    const auto options = std::make_shared<RecordOptions>();
    root.subcommand("record",
                    "Record the CPU time, allocations and waits of a command's JVMs and Rubies, or of a running JVM")
        .arguments("COMMAND", options->command, "The command and its arguments, after --")
        .option("-o,--output", "FILE", "Where to write the recording", options->output)
        .option("-e,--event", "EVENTS",
                "With commas between: cpu (the default), alloc, live, malloc, lock, wall, exception, hardware, or perf "
                "events such as cycles, page-faults and r11c",
                [options](const std::string& list) { options->events += ',' + list; })
        .option("--interval", "TIME", "Time between the cpu or wall samples of a thread (default 10ms)",
                parsed(options->agent.interval_seconds, parse_seconds))
        .option("--period", "N",
                "Events between the samples of a perf event (default: 1 for software events, and for others one sample "
                "an interval)",
                parsed(options->agent.period, parse_period))
        .option("--alloc-interval", "BYTES",
                "Mean bytes between allocation samples; 0 takes every object (default 512k)",
                parsed(options->agent.alloc_interval, parse_bytes))
        .option("--min-age", "N", "Keep only live objects that have survived N collections (default 1)",
                parsed(options->agent.min_age, parse_count))
        .flag("--collect",
              "For live: pause a JVM that goes on running for one full collection, when the recording ends",
              options->agent.collect_at_end)
        .flag("--exceptions-as-made", "Sample exceptions where they are made, which does not slow throws",
              options->agent.exceptions_as_made)
        .option("--pid", "PID",
                "Record this running JVM instead of a command; the name of its main class or jar will do",
                parsed(options->pid, parse_jvm))
        .option("--duration", "TIME", "Stop recording after this long (default 30s with --pid, unless files rotate)",
                parsed(options->duration_seconds, parse_seconds))
        .option("--rotate", "TIME", "Record continuously, and begin a new file after this long",
                [options](const auto& text) { options->rotating().seconds = above_zero(parse_seconds(text)); })
        .option("--rotate-size", "BYTES", "Begin a new file at about this size (default a tenth of the disk limit)",
                [options](const auto& text) { options->rotating().file_bytes = above_zero(parse_bytes(text)); })
        .option("--disk-limit", "BYTES", "Delete the oldest of these files to stay within this (default 1g)",
                [options](const auto& text) { options->rotating().disk_limit = parse_bytes(text); })
        .footer("Example: perfgap record -e cpu,alloc,live -o app.pgr -- java -jar app.jar")
        .action([options] { return record(*options); });
}

}  // namespace perfgap::cli
