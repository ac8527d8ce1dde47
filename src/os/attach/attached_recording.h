#pragma once

#include <functional>
#include <memory>

#include "os/agent.h"
#include "os/attach/attach.h"

namespace perfgap::os {

// A recording of a JVM that is already running. The agent stops by itself when `duration_seconds` have passed, even if
// this process is killed.
class AttachedRecording {
public:
    // Loads the agent, or starts the one from an earlier recording again. The file appears only then.
    // `before_load` is shown the file that the agent is about to open.
    AttachedRecording(pid_t pid, const AgentSettings& settings,
                      const std::function<void(const Descriptor&)>& before_load = {});
    AttachedRecording(const AttachedRecording&) = delete;
    ~AttachedRecording() { ask_to_end(); }

    // Brings the file up to date. A JVM that cannot reach it writes to one of its own, which is copied.
    void collect();
    // The agent writes its last chunk within `sampling_switch_seconds`.
    void ask_to_end() const { ask_agents_to_end(agents_file()); }
    bool jvm_is_running() const;
    // Never true where the file system has no locks.
    bool agent_has_stopped() const { return agent_took_lock_ && !agents_are_writing(agents_file()); }
    // For an agent that has stopped before its end: throws an Error that names the cause.
    [[noreturn]] void explain_stop() const;

private:
    const Descriptor& agents_file() const { return staged_file_ ? staged_file_ : file_; }
    void check_room() const;
    ExchangeFolder& staging();
    Path library_for_jvm();
    void load_agent(const Path& recording_for_jvm);

    const std::string header_;
    const Path path_;
    const AttachedJvm jvm_;
    std::unique_ptr<ExchangeFolder> staging_;
    Descriptor file_, staged_file_;
    off_t copied_ = 0;
    bool agent_took_lock_ = false;
};

}  // namespace perfgap::os
