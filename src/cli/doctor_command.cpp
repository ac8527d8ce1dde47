#include <linux/perf_event.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "heap/take_dump.h"
#include "os/counters/counters.h"
#include "os/counters/sampled_counters.h"
#include "os/machine.h"
#include "os/processes/run_with_agent.h"
#include "profile/load.h"

namespace perfgap::cli {
namespace {

struct DoctorOptions {
    std::string java = "java";
    std::string ruby;
    OutputOptions output;
};

struct Check {
    std::string name;
    bool works = false;
    std::string detail;  // what was found, or how to enable it
};

Check check_short_intervals() {
    const std::string why = os::why_unavailable({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK});
    return {"intervals under 4 ms", why.empty(),
            why.empty() ? "perf events are permitted" : "they need a perf event, but " + why};
}

// Without permission, every address in the list is 0.
bool kernel_shows_addresses() {
    return access("/proc/kallsyms", R_OK) == 0 && read_file("/proc/kallsyms").find("\nffff") != std::string::npos;
}

Check check_kernel_stacks() {
    Check check{"kernel stacks"};
    if (const std::string why = os::why_kernel_not_sampled(); !why.empty()) {
        check.detail = why;
    } else if (!os::may_count_in_kernel()) {
        check.detail = "run as root, or run `sysctl kernel.perf_event_paranoid=1`";
    } else if (!kernel_shows_addresses()) {
        check.detail = "they have no names; run `sysctl kernel.kptr_restrict=0`";
    } else {
        check = {check.name, true, "Linux " + os::kernel_release()};
    }
    return check;
}

void check_perf_events(std::vector<Check>& checks) {
    const auto check = [&](std::string_view name, const std::string& title) {
        std::string why;
        try {
            why = os::why_not_sampled(os::find_perf_event(name));
        } catch (const Error& error) {
            why = error.what();
        }
        checks.push_back({title, why.empty(), why});
        return why.empty();
    };
    check("page-faults", "-e page-faults");
    check("context-switches", "-e context-switches");
    if (!check("cycles", "hardware counters")) return;
    const std::string_view family = os::this_cpu_family().name;
    checks.back().detail = family.empty() ? "no presets for this CPU, so the kernel's generic events" : family;
    for (const std::string_view name : os::preset_names) check(name, fmt::format("-e {}", name));
}

struct Trial {
    profile::Profile recorded;
    int exit_code = 0;
    std::string failure;
};

// Really records the program, with all events of `like`. `runtime` is what it should start, and `option` how to name
// another.
Trial try_recording(const std::string& program, const std::string& argument, recording::RuntimeId like,
                    std::string_view runtime, std::string_view option) {
    const ScratchFolder folder;
    const Path file = folder.path() / "trial";
    const std::string command = fmt::format("`{} {}`", program, argument);
    Trial trial;
    try {
        trial.exit_code =
            os::run_with_agent({"sh", "-c", R"(exec "$0" "$1" >/dev/null 2>&1)", program, argument},
                               {.recording = file, .events = recording::names_of(events_given_by(like), ",")});
        trial.recorded = profile::load_processes(file);
        if (trial.recorded.processes.empty())
            trial.failure = fmt::format("{} started no {} with the agent", command, runtime);
        if (trial.exit_code != 0) {
            trial.failure =
                fmt::format("{} ended with code {}; name a {} with {}", command, trial.exit_code, runtime, option);
        }
    } catch (const Error& error) {
        trial.failure = error.what();
    }
    return trial;
}

// It is no fault that a machine has no Ruby.
void check_ruby(const std::string& ruby, std::vector<Check>& checks) {
    constexpr int not_found = 127;
    const Trial trial =
        try_recording(ruby.empty() ? "ruby" : ruby, "-e0", recording::RuntimeId::ruby, "CRuby 3.1 to 4.0", "--ruby");
    if (ruby.empty() && trial.exit_code == not_found) return;
    if (!trial.failure.empty()) return checks.push_back({"Ruby agent", false, trial.failure});
    checks.push_back(
        {"Ruby agent", true,
         fmt::format("Ruby {}: cpu, wall, alloc, live and malloc", trial.recorded.processes.front().runtime.version)});
}

// Also sees which events the JVM granted.
void check_jvm(const std::string& java, std::vector<Check>& checks) {
    const Trial tried = try_recording(java, "-version", recording::RuntimeId::hotspot, "JVM", "--java");
    const profile::Profile& trial = tried.recorded;
    const std::string& failure = tried.failure;
    if (!failure.empty()) return checks.push_back({"JVM agent", false, failure});

    const profile::Runtime& jvm = trial.processes.front().runtime;
    checks.push_back({"JVM agent", true, fmt::format("{} {}, {}", jvm.name, jvm.version, jvm.collector)});
    for (size_t i = 0; i < recording::event_kinds.size(); ++i) {
        if (recording::event_kinds[i].is_held()) continue;
        const std::string_view event = recording::event_kinds[i].name;
        Check& check = checks.emplace_back(Check{fmt::format("-e {}", event), trial.samples.contains(event)});
        for (const auto& [warning, notice] : trial.notices) {
            if ((notice.events >> i & 1) != 0) check.detail = notice.text;
        }
    }
    if (jvm.kind().id != recording::RuntimeId::openj9) return;
    const std::string obstacle = heap::why_no_cores();
    checks.push_back(
        {"system cores", obstacle.empty(), obstacle.empty() ? "" : obstacle + "; `heap dump` can write .phd"});
}

int run_doctor(const DoctorOptions& options) {
    std::vector<Check> checks;
    check_jvm(options.java, checks);
    check_ruby(options.ruby, checks);
    checks.push_back(check_short_intervals());
    checks.push_back(check_kernel_stacks());
    check_perf_events(checks);
    checks.push_back(
        {"--pid of other users", geteuid() == 0, geteuid() == 0 ? "" : "run as root; your own JVMs need no rights"});

    report::Table table{
        .key = "checks", .title = "Checks", .columns = {{"name", "Feature"}, {"works", "Works"}, {"detail", "Detail"}}};
    table.rows.reserve(checks.size());
    for (const Check& check : checks) {
        report::Cell works = report::flag(check.works);
        works.tone = check.works ? report::Tone::good : report::Tone::bad;
        table.rows.push_back({report::text(check.name), works, report::text(check.detail)});
    }
    report::Document document{.title = "perfgap doctor", .tables = {table}};
    for (const Check& check : checks) {
        if (!check.works) document.headline.push_back(fmt::format("No {}: {}.", check.name, check.detail));
    }
    if (document.headline.empty()) document.headline = {"Everything works."};
    emit(document, options.output);
    return 0;
}

}  // namespace

void add_doctor(Command& root) {
    const auto options = std::make_shared<DoctorOptions>();
    Command command = root.subcommand("doctor", "Say what can be recorded on this machine, and how to enable the rest");
    command.option("--java", "PROGRAM", "The JVM to try (default: java on PATH)", options->java);
    command.option("--ruby", "PROGRAM", "The Ruby to try (default: ruby on PATH, if there is one)", options->ruby);
    add_output_options(command, options->output);
    command.action([options] { return run_doctor(*options); });
}

}  // namespace perfgap::cli
