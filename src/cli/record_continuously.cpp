#include "cli/record_continuously.h"

#include <algorithm>
#include <optional>
#include <random>

#include "base/error.h"
#include "base/scratch_folder.h"
#include "base/units.h"
#include "cli/output.h"
#include "os/attach/attached_recording.h"
#include "os/processes/run_with_agent.h"
#include "os/waiting.h"
#include "profile/load.h"

namespace perfgap::cli {
namespace {

constexpr double collect_period = 0.1;

class Collector {
public:
    Collector(const os::AgentSettings& settings, const os::Rotation& rules)
        : recording_(settings.recording, rules), settings_(settings) {
        std::random_device random;
        settings_.series = uint64_t{random()} << 32 | random() | 1;
        settings_.part_seconds = rules.seconds;
        if (const uint64_t bytes = recording_.files().foreign_bytes(); bytes > 0) {
            warn(fmt::format("{} of earlier files fit {}; they are kept, and do not count towards the disk limit",
                             format_bytes(static_cast<double>(bytes)), recording_.files().pattern()));
        }
        settings_.recording = folder_->path() / "spool.tmp";
    }

    const os::AgentSettings& settings() const { return settings_; }
    os::ContinuousRecording& recording() { return recording_; }
    bool has_failed() const { return failed_; }

    void remove_spool_name() { folder_.reset(); }

    void collect() {
        if (failed_) return;
        try {
            recording_.collect(os::now());
        } catch (const Error& error) {
            failed_ = true;
            recording_.spool().ask_to_end();
            recording_.finish();
            warn(fmt::format("{}; the recording has stopped, and the program goes on", error.what()));
        }
    }

    // False if the time passed first.
    bool collect_while_agents_write(double seconds) {
        double next = 0;
        return os::wait_until(
            [&] {
                const bool ended = !recording_.spool().has_writers();
                if (ended || os::now() >= next) {
                    collect();
                    next = os::now() + collect_period;
                }
                return ended;
            },
            seconds);
    }

    void end() {
        recording_.spool().ask_to_end();
        if (!collect_while_agents_write(os::longest_wait_for_agents)) {
            warn("an agent did not confirm the end; its process may be stalled");
        }
        recording_.finish();
    }

    // False if a process has not written its end.
    bool summarise() const {
        const os::RotatedFiles& files = recording_.files();
        const std::vector<Path> kept = files.paths();
        tell_user(fmt::format("Kept {} file{} in {} ({}), and deleted {} for the disk limit", kept.size(),
                              kept.size() == 1 ? "" : "s", files.pattern(),
                              format_bytes(static_cast<double>(files.bytes())), files.deleted()));
        if (kept.empty()) return true;
        const profile::Profile last = profile::load_processes(kept.back());
        for (const std::string& warning : last.warnings) warn(warning);
        return std::ranges::all_of(last.processes, &profile::Process::ended_cleanly);
    }

private:
    os::ContinuousRecording recording_;
    os::AgentSettings settings_;
    std::optional<ScratchFolder> folder_{std::in_place};
    bool failed_ = false;
};

}  // namespace

int record_command_continuously(const std::vector<std::string>& command, const os::AgentSettings& settings,
                                const os::Rotation& rules) {
    Collector collector(settings, rules);
    const auto take_spool = [&] {
        collector.recording().take_from(os::open_recording(collector.settings().recording));
    };
    const int exit_code = os::run_with_agent(command, collector.settings(), {take_spool, [&] { collector.collect(); }});
    collector.end();
    if (collector.recording().files().made() == 0 && !collector.has_failed()) {
        warn(
            "nothing was recorded. The command must start a process that inherits its environment and can write in "
            "TMPDIR; sudo, containers and daemons that already run do not");
    }
    collector.summarise();
    return exit_code;
}

int record_jvm_continuously(pid_t pid, const os::AgentSettings& settings, const os::Rotation& rules) {
    const os::InterruptScope end_when_interrupted;
    Collector collector(settings, rules);
    const os::AttachedRecording attached(pid, collector.settings(),
                                         [&](const Descriptor& file) { collector.recording().take_from(file); });
    collector.remove_spool_name();
    tell_user(fmt::format("Recording JVM {} to {}; Ctrl-C ends it", pid, collector.recording().files().pattern()));
    try {
        collector.collect_while_agents_write(os::forever);
    } catch (const os::Interrupted&) {
        tell_user("Ending the recording");
    }
    collector.end();
    const bool complete = collector.summarise();
    if (!complete && !collector.has_failed() && attached.jvm_is_running()) attached.explain_stop();
    return collector.has_failed() ? 1 : 0;
}

}  // namespace perfgap::cli
