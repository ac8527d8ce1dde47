#include "cli/record_running_jvm.h"

#include "base/units.h"
#include "cli/output.h"
#include "os/attach/attached_recording.h"
#include "os/waiting.h"
#include "profile/load.h"

namespace perfgap::cli {
namespace {

bool recording_has_ended(const Path& recording) {
    const profile::Profile recorded = profile::load_processes(recording);
    return !recorded.processes.empty() && recorded.processes.front().ended_cleanly;
}

}  // namespace

void record_running_jvm(pid_t pid, const os::AgentSettings& settings) {
    const os::InterruptScope end_when_interrupted;
    os::AttachedRecording recording(pid, settings);
    tell_user(
        fmt::format("Recording JVM {} for {}; Ctrl-C ends it sooner", pid, format_seconds(settings.duration_seconds)));
    const auto agent_has_stopped = [&] {
        const bool stopped = !recording.jvm_is_running() || recording.agent_has_stopped();
        recording.collect();
        return stopped;
    };
    try {
        os::wait_until(agent_has_stopped, settings.duration_seconds);
    } catch (const os::Interrupted&) {
        tell_user("Ending the recording");
    }
    recording.ask_to_end();
    if (!os::wait_until([&] { return agent_has_stopped() || recording_has_ended(settings.recording); },
                        os::longest_wait_for_agents)) {
        warn("the agent did not confirm the end; the JVM may be stalled");
    } else if (!recording_has_ended(settings.recording) && recording.jvm_is_running()) {
        recording.explain_stop();
    }
}

}  // namespace perfgap::cli
