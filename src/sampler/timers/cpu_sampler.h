#pragma once

#include <atomic>
#include <csignal>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "sampler/host/spare_stack.h"
#include "sampler/output/sample_buffers.h"
#include "sampler/random.h"
#include "sampler/stacks/unwind.h"
#include "sampler/timers/counter_event.h"
#include "sampler/timers/cpu_account.h"
#include "sampler/timers/cpu_trade.h"
#include "sampler/timers/perf_event.h"
#include "sampler/timers/thread_table.h"

namespace perfgap::sampler {

// Samples every thread of the process by its CPU time and by named perf events. There is one in a process, and it is
// never destroyed.
//
// Each thread starts on a CPU timer, which is cheap to make but fires only on scheduler ticks. Once it has proved busy
// it gets a perf event, where those are permitted. If that event may not see the kernel, the timer stays on for the
// ticks that land there.
class CpuSampler {
public:
    CpuSampler(RuntimeAdapter& runtime, int64_t interval_ns, bool trade_cpus);

    void add_current_thread();
    void remove_current_thread();

    void set_sampling(bool on);
    // Samples on these too, or on none.
    void set_counters(std::span<const recording::SampledCounter> counters);
    // Ends trading too.
    void stop();
    // After `stop`, for another recording.
    void restart(int64_t interval_ns);
    // To be called now and then by the profiler's own thread: finds the threads that did not announce themselves, and
    // gives perf events to busy ones.
    void maintain();
    // Has the next `maintain` ask each thread's clock, to find those that are busy between the ticks.
    void look_for_missed_threads() { misses_time_ = true; }

    // Adds the time, the thread and the stack from that native caller on, and puts it into the buffers, without waiting
    // or allocating. False if it was lost.
    bool sample_caller(const Registers& caller, const RawSample& sample);

    // For a thread whose own stack may be nearly full. False if the function was not run.
    template <typename Function>
    bool run_on_spare_stack(const Function& function) {
        Slot* slot = slots_by_tid_.find(current_tid());
        if (slot == nullptr || !slot->lock.try_lock()) return false;
        slot->spare_stack.run(function);
        slot->lock.unlock();
        return true;
    }

    SampleBuffers& buffers() { return buffers_; }
    int64_t handler_cpu() const { return handler_cpu_; }
    // The weights of all CPU samples that reached the buffers.
    int64_t sampled_cpu() const { return sampled_cpu_; }
    uint64_t unsampled_threads() const { return unsampled_threads_; }
    // Whether a thread has used notable time while it blocked the signals.
    bool has_blocking_threads() const { return has_blocking_threads_; }

    struct CounterState {
        std::atomic<int> error = 0;  // why some thread goes without it
        std::atomic<bool> misses_kernel = false;
    };
    const CounterState& counter_state(size_t index) const { return counter_states_[index]; }

private:
    struct Due {
        uint32_t count = 0;
        int64_t cpu = 0;
        bool in_kernel = false;
    };
    struct ThreadState {
        pid_t tid = 0;  // 0 in a free slot
        int timer = -1;
        StackBounds stack;
        CpuAccount account;
        PerfEvent perf;
        bool sampling = false;
        uint32_t tick_samples = 0;
        int64_t ticks = 0, user_ticks = 0, exact_cpu = 0;  // the thread's clocks when they were last accounted for
        int64_t resting_until = 0;  // on its exact clock; what falls due before is `owed` to the next sample
        int64_t changed_at = 0,
                reviewed_at = 0;  // on its exact clock: the last change of mode or pause, and look at that
        Due owed;
        CpuTrade::Place trade;
        std::span<CounterEvent> counters;
        WalkBudget budget;
    };
    struct Slot {
        // The handler leaves a thread alone while someone else changes it. The program's own handlers may wait for the
        // lock, so its holder must not allocate.
        SpinLock lock;
        ThreadState state;
        std::array<CounterEvent, recording::max_sampled_counters> room_for_counters;
        SpareStack spare_stack;
        std::atomic<bool> paused = false;                          // it gets no signals; changes under the lock
        std::atomic<uint32_t> pauses_begun = 0, pauses_ended = 0;  // the calls that block the signals or exec
        std::atomic<bool> may_get_poll_signal = false;             // from a perf event, which cannot tag those
    };

    static Slot* own_slot() { return instance.load()->slots_by_tid_.find(current_tid()); }
    static void on_signal(int signal, siginfo_t* info, void* context);
    void handle(ThreadState& thread, bool from_perf, const ucontext_t& context);
    Due due_on_tick(ThreadState& thread) const;
    static Due due_on_perf(ThreadState& thread, int64_t exact_cpu);
    void take_samples(ThreadState& thread, Due due, const ucontext_t& context);
    void take_counter_samples(ThreadState& thread, const ucontext_t& context);
    // Leaves the stack in the lane's scratch, and the time and the thread in `sample`.
    Walk walk_thread(const ThreadState& thread, const ucontext_t& context, SampleBuffers::Lane& lane,
                     RawSample& sample);

    // For the thread that they concern, and safe in a signal handler.
    static int change_mask(int how, const sigset_t* signals, sigset_t* before);
    static bool begin_pause();
    static void end_pause();
    static void set_own_pause(Slot& slot, bool paused);

    // These need `mutex_`. A thread starts paused.
    Slot* add(pid_t tid, StackBounds stack);
    void remove(pid_t tid);
    void apply_mode(Slot& slot);

    // These need the slot's lock, and are safe in a signal handler.
    void set_pause(Slot& slot, bool paused);
    void open_counters(Slot& slot);
    void restart_ticks(Slot& slot) const;
    void arm_timer(const Slot& slot) const;

    static void watch_for_pauses();
    void review_pauses();
    void adopt_threads();
    void give_perf_event(pid_t tid, int64_t period, bool keeps_records);

    static inline std::atomic<CpuSampler*> instance = nullptr;

    RuntimeAdapter& runtime_;
    int64_t interval_;  // changes only while no thread is sampled
    std::optional<CpuTrade> trade_;
    SampleBuffers buffers_;
    ThreadTable<Slot> slots_by_tid_;  // changes only under `mutex_`
    std::atomic<int64_t> handler_cpu_ = 0, sampled_cpu_ = 0;
    std::atomic<uint64_t> unsampled_threads_ = 0;
    std::atomic<bool> has_blocking_threads_ = false, misses_time_ = false;
    std::array<CounterState, recording::max_sampled_counters> counter_states_;
    PerfScope perf_scope_ = widest_perf_scope();

    std::mutex mutex_;
    std::deque<Slot> slots_;
    std::vector<Slot*> free_slots_;
    uint64_t timers_left_;
    std::array<recording::SampledCounter, recording::max_sampled_counters> counters_;
    std::atomic<size_t> counter_count_ = 0;
    std::atomic<bool> stopped_ = false;
    bool sampling_ = false;
    Random random_;
};

sigset_t sampling_signals();
bool has_sampling_signal(const sigset_t& signals);

}  // namespace perfgap::sampler
