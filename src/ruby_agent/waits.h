#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "ruby_agent/methods.h"
#include "ruby_agent/vm_lock.h"
#include "ruby_agent/wait_sampling.h"
#include "sampler/output/event_queue.h"

namespace perfgap::ruby {

// The waits of `wall`. There is one in a process. Its own methods need the VM lock.
//
// Nothing looks at a thread while it waits, and no signal is sent. The thread notes when it gave up the VM lock, and
// when it has that back its stack is still the same, so it reads it then if the wait is to be taken. The next safe
// point names the frames, which tell the kind of wait.
class Waits final : private VmLockListener {
public:
    explicit Waits(Methods& methods);

    void begin(sampler::EventQueue& queue, int64_t interval);
    void end();
    bool is_on() const { return queue_ != nullptr; }

    // At a safe point, before and after the methods are named.
    void hold_samples();
    void release_samples();
    // Before the last safe point of a recording.
    void hold_unfinished();

    void on_marking();
    void on_compaction() { forget_fibers(); }
    void after_fork();

private:
    struct Place {
        pid_t tid = 0;  // 0 for nobody
        sampler::ThreadName name{};
        std::shared_ptr<Stack> stack;  // may be null
        int64_t time = 0;              // for a waker, when it was that
    };
    struct Wait {
        int64_t begin = 0, end = 0;
        double chance = 1;
        std::optional<recording::WaitKind> kind;  // none where the stack tells
        Place place, waker;
        Value fiber = 0;  // if it is the fiber alone that waits
        sampler::WallFact fact = sampler::WallFact::wait;
    };
    struct Thread {
        Place identity;                   // nobody until it first runs
        int64_t released = 0, ready = 0;  // both 0 while it runs
        Place waker;
        Value fiber = 0;
    };
    // A stretch in which one thread had the VM lock while others wanted it.
    struct Hold {
        int64_t begin = 0, end = 0;
        Place holder;
    };
    struct Hash {
        size_t operator()(Value value) const { return recording::scramble(value); }
    };

    bool on_release(VmThread id) override;
    void on_ready(VmThread id) override;
    void on_acquire(VmThread id) override;
    void on_wake(VmThread id) override;
    void on_creation(VmThread id) override;
    void end_hold(int64_t time);
    void add_lock_wait(const Place& place, int64_t begin, int64_t end);
    std::optional<Wait> blocked_part(int64_t begin, int64_t end, int64_t time);

    int64_t before_call();
    void after_call(int64_t began, bool is_sleep);
    void hold_call_waits();

    void notice_scheduler(int64_t time);
    static void on_fiber_switch(Value, TraceArgument*);
    void forget_fibers();

    std::shared_ptr<Stack> held(Stack stack);
    Place holder_here();
    void pass_on(const Wait& wait);
    uint64_t pass_on_wake(const Place& waker);

    Methods& methods_;
    sampler::EventQueue* queue_ = nullptr;
    SamplingMoments moments_;
    bool calls_are_hooked_ = false, at_safe_point_ = false, is_releasing_ = false;

    VmThread holder_id_ = 0;
    Thread* holder_ = nullptr;
    BlockedTimeMeter* meter_ = nullptr;  // of the holder's native thread
    Hold present_hold_;
    int64_t last_release_ = 0;
    std::deque<Hold> holds_;
    std::vector<Wait> finished_;
    std::vector<std::shared_ptr<Stack>> unnamed_;

    // Those within one call of an extension share its stack. Both have their room beforehand.
    std::vector<Wait> call_waits_;
    Stack call_stack_;
    size_t call_frames_ = 0;

    tsl::robin_map<Value, int64_t, Hash> fibers_left_;
    int64_t scheduler_seen_ = 0;
    bool follows_fibers_ = false, knows_all_fibers_ = false;

    // For `ready`, which any thread may set, and for changing the table.
    std::mutex mutex_;
    std::unordered_map<VmThread, Thread> threads_;
    std::atomic<int> ready_threads_ = 0;
};

}  // namespace perfgap::ruby
