#pragma once

#include <optional>

#include "jvm_agent/event_stacks.h"
#include "jvm_agent/jvm_runtime.h"
#include "sampler/objects/chances.h"
#include "sampler/recorder.h"

namespace perfgap::jvm {

// The kind of a wait within the JVM that no hook has announced, until its stack tells more.
inline constexpr sampler::WaitKind within_jvm = sampler::WaitKind::vm_lock;

// The waits of platform threads. Each thread times its own, where it calls the C library to block, so one
// that stays idle costs nothing.
//
// Both JVMs park a thread on a condition variable of its own, whatever Java waits for, and whoever ends the wait
// signals that. A contended monitor, and on HotSpot a park, are also announced by the hooks of `lock`, which know the
// class and the true end.
//
// All that runs in a call of the C library is safe in a signal handler, and never waits.
class ThreadWaits {
public:
    ThreadWaits(JvmRuntime& runtime, EventStacks& stacks, sampler::Recorder& recorder);

    // These three run on the thread they concern, the first on the one that starts another.
    uint64_t on_thread_create();
    void on_thread_start(uint64_t wake_key);
    void on_thread_end();

    // Around a call that may block. The first gives null if the call is of no interest; `caller` is where it returns
    // to.
    enum class Call : uint8_t {
        transfer,  // it may also work for long, or not block at all
        io,
        sleep,
        queue,
    };
    Waiter* before_call(Call call, const void* caller);
    void after_call(Waiter& waiter, Call call);
    Waiter* before_condition(const void* condition, const void* caller);
    void after_condition(Waiter& waiter, bool has_timed_out);
    void before_signal(const void* condition);

    void announce(sampler::WaitKind kind);
    // Empty if the thread has not blocked, or the wait is not taken. The caller adds the stack and the class.
    std::optional<sampler::RawSample> end_announced();
    // For when the JVM's reports have stopped. A thread that is blocked then ends its wait by itself.
    void drop_announcements();

    // For the thread that writes. The second cuts only long waits, at ever longer intervals, so that a deadlock shows
    // even in the recording of a JVM that is killed.
    void cut_all();
    void cut_long();

    // Shared with the waits of virtual threads.
    sampler::WaitChances& chances() { return chances_; }

private:
    static void begin(Waiter& waiter);
    std::optional<sampler::RawSample> end(Waiter& waiter, int64_t least_length);
    void push_own(const sampler::RawSample& sample);
    void push_own_of_openj9(const sampler::RawSample& sample);
    uint64_t push_wake();
    std::span<const sampler::RawFrame> walk_at_rest(const Waiter& waiter, std::span<sampler::RawFrame> room) const;
    std::span<const sampler::RawFrame> walk_own_stack(std::span<sampler::RawFrame, sampler::max_stack_frames> room);
    bool is_in_jvm(const void* address) const;
    bool wants_monitor(const Waiter& waiter) const;
    void cut(int64_t least_length);

    JvmRuntime& runtime_;
    const OpenJ9* const openj9_;
    sampler::CpuSampler& cpu_sampler_;
    Waiters& waiters_;
    EventStacks& stacks_;
    sampler::EventQueue& queue_;
    sampler::WaitChances chances_;
    uintptr_t jvm_begin_ = 0, jvm_end_ = 0;
    std::vector<uintptr_t> monitor_fields_;
    int64_t next_long_cut_ = 0;
};

}  // namespace perfgap::jvm
