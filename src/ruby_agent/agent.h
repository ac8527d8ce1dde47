#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "ruby_agent/identity.h"
#include "ruby_agent/pauses.h"
#include "ruby_agent/ruby_events.h"
#include "ruby_agent/ruby_runtime.h"
#include "ruby_agent/waits.h"

namespace perfgap::ruby {

// Follows the life of one Ruby process: its safe points, collections, threads and forks, and its end. It is never
// destroyed. Its methods need the VM lock.
class Agent {
public:
    static Agent& get();

    // False, with a message on standard error, if the file cannot be used.
    bool start(const std::string& path);
    void snapshot();
    void stop();
    bool is_recording();

    // Ruby's hooks crash or fall silent once there is a second Ractor.
    void before_ractor();

private:
    Agent() = default;

    bool hook_into_process();
    void begin(const sampler::OutputFile& file);
    void watch_ractors();
    void on_exit();
    void collect_for_peak();
    void end_events();
    void warn_of_missing_waits();
    void describe();
    void on_safe_point();
    void settle(bool for_snapshot);
    void on_marking();
    void on_compaction();
    void before_fork();
    void after_fork(bool in_child);
    bool before_leaving();

    Methods methods_;
    RubyRuntime runtime_{methods_};
    Identity identity_{runtime_};
    RubyEvents events_{methods_};
    Waits waits_{methods_};
    Pauses pauses_{methods_};
    std::atomic<sampler::Recorder*> recorder_ = nullptr;  // a child makes its own
    std::optional<sampler::OutputFile> file_;
    std::string path_;
    pid_t pid_ = 0;
    pthread_t first_thread_{};  // which belongs to the main Ractor
    bool hooked_into_process_ = false, watches_ractors_ = false, has_ractors_ = false;
    bool was_recording_at_fork_ = false, is_collecting_ = false;
    std::atomic<bool> has_just_forked_ = false;
    std::atomic<bool> settling_ = false;  // Ractors come to safe points at the same time
};

}  // namespace perfgap::ruby
