#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <span>

#include "sampler/runtime_adapter.h"

namespace perfgap::sampler {

// Its default action is to do nothing, so one that is still pending cannot kill a program that the process execs.
inline constexpr int sampling_signal = SIGURG;

// A signal that is sent while a thread is in the kernel would make its blocking call fail with EINTR. So either only
// user code is sampled, or the kernel holds the signal back until the call returns, which it does for SIGTRAP alone.
enum class PerfScope { none, user, user_and_kernel };

// The widest scope that this kernel may offer; whether it is permitted shows on opening.
PerfScope widest_perf_scope();

// Whether one of this agent's events sent it. The program may have events of its own.
bool is_perf_trap(const siginfo_t& info);

// One thread's CPU clock as a perf event. It takes no file descriptor: its mapping keeps it alive.
class PerfEvent {
public:
    static constexpr size_t max_kernel_frames = 64;

    // The result is closed if that failed, and errno says why.
    static PerfEvent open(pid_t tid, int64_t period_ns, PerfScope scope, bool keeps_records = false);
    void close();

    PerfScope scope() const { return scope_; }
    int64_t period() const { return period_; }

    // With the kernel in scope or on request, each period leaves a record, whose stack is empty if it ended in user
    // code. Safe in a signal handler.
    size_t pending_records() const;
    size_t take_record(std::span<RawFrame, max_kernel_frames> kernel_frames);
    void drop_records();

private:
    void* mapping_ = nullptr;
    int64_t period_ = 0;
    bool keeps_records_ = false;
    PerfScope scope_ = PerfScope::none;
};

}  // namespace perfgap::sampler
