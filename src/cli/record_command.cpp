#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "os/agent.h"
#include "os/process_tree.h"
#include "profile/load.h"

namespace perfgap::cli {
namespace {

struct RecordOptions {
    std::string output;
    double interval_seconds = os::AgentSettings().interval_seconds;
    std::vector<std::string> command;
};

void check_events(const std::string& list) {
    for (const std::string_view event : split(list, ',')) {
        if (to_lower(trim(event)) != "cpu") throw UsageError("cannot record '{}'; the only event is cpu", trim(event));
    }
}

std::vector<std::string> environment_with_agent(const RecordOptions& options) {
    os::Environment environment = os::inherited_environment();
    os::inject_agent({.recording = options.output, .interval_seconds = options.interval_seconds}, environment);
    std::vector<std::string> entries;
    entries.reserve(environment.size());
    for (const auto& [name, value] : environment) entries.push_back(fmt::format("{}={}", name, value));
    return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

// Runs the command in the foreground and outlives it, whatever signal ends it. Returns the exit code as a shell would.
int run_to_its_end(std::vector<std::string> command, std::vector<std::string> environment) {
    sigset_t awaited, original;
    sigemptyset(&awaited);
    for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaddset(&awaited, signal);
    std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, the exit code is lost
    sigprocmask(SIG_BLOCK, &awaited, &original);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &original);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    errno = posix_spawnp(&child, command[0].c_str(), nullptr, &attributes, pointers_to(command).data(),
                         pointers_to(environment).data());
    posix_spawnattr_destroy(&attributes);
    if (errno != 0) throw_errno("cannot run {}", command[0]);

    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info{};
        const int signal = sigwaitinfo(&awaited, &info);
        // What the terminal sends has reached the command already.
        if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(child, signal);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void summarise(const std::string& output) {
    const profile::Profile recorded = profile::load_processes(output);
    for (const std::string& warning : recorded.warnings) warn(warning);
    if (recorded.processes.empty()) {
        warn(
            fmt::format("no JVM was recorded, so {} holds no samples. The command must start one that inherits "
                        "JAVA_TOOL_OPTIONS and can write to that file; sudo, containers and daemons that already run "
                        "do not",
                        output));
        return;
    }
    const size_t count = recorded.processes.size();
    const std::string line =
        fmt::format("Recorded {} JVM{} and {} of CPU time in {} ({})", count, count == 1 ? "" : "s",
                    format_seconds(profile::counters_within(recorded, {})["cpu"]), output,
                    format_bytes(static_cast<double>(std::filesystem::file_size(output))));
    std::fprintf(stderr, "%s\n", printable(line).c_str());
}

int record(const RecordOptions& options) {
    if (options.output.empty() || options.output == "-") throw UsageError("name the recording's file with -o FILE");
    if (options.command.empty()) throw UsageError("name the command to record, as in: -o FILE -- java -jar app.jar");
    const int exit_code = run_to_its_end(options.command, environment_with_agent(options));
    try {
        summarise(options.output);
    } catch (const Error& error) {
        if (exit_code == 0) throw;
        warn(error.what());
    }
    return exit_code;
}

}  // namespace

void add_record(Command& root) {
    const auto options = std::make_shared<RecordOptions>();
    root.subcommand("record", "Run a command and record where its JVMs spend their CPU time")
        .arguments("COMMAND", options->command, "The command and its arguments, after --")
        .option("-o,--output", "FILE", "Where to write the recording", options->output)
        .option("-e,--event", "EVENT", "What to record: cpu (the default)", check_events)
        .option("--interval", "TIME", "CPU time between the samples of a thread (default 10ms)",
                parsed(options->interval_seconds, parse_seconds))
        .footer("Example: perfgap record --interval 1ms -o app.pgr -- java -jar app.jar")
        .action([options] { return record(*options); });
}

}  // namespace perfgap::cli
