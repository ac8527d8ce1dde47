#include "sampler/timers/cpu_sampler.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "sampler/host/signals.h"
#include "sampler/stacks/unwind.h"

namespace perfgap::sampler {
namespace {

constexpr uint32_t samples_before_perf = 20;
// Walks get a fifth of a thread's time at most. Otherwise one that outlasts the interval would stop the program.
constexpr int64_t cpu_per_walk = 5;

// Each timer counts as a pending signal, and the program must have its share of those.
uint64_t affordable_timers() {
    rlimit limit{};
    getrlimit(RLIMIT_SIGPENDING, &limit);
    return limit.rlim_cur / 2;
}

// A fault would kill such a thread, whatever guards against it.
bool blocks_faults(const ucontext_t& context) {
    return sigismember(&context.uc_sigmask, SIGSEGV) == 1 || sigismember(&context.uc_sigmask, SIGBUS) == 1;
}

int create_tick_timer(pid_t tid, void* tag) {
    sigevent event{.sigev_value = {.sival_ptr = tag}, .sigev_signo = sampling_signal, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = tid;
    int timer = -1;
    return syscall(SYS_timer_create, thread_clock(tid, ThreadClock::ticks), &event, &timer) == 0 ? timer : -1;
}

void restore_handlers() {
    for (const int signal : {sampling_signal, SIGTRAP}) restore_interception(signal);
}

bool is_alive(pid_t tid) { return syscall(SYS_tgkill, getpid(), tid, 0) == 0; }

}  // namespace

sigset_t sampling_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, sampling_signal);
    sigaddset(&signals, SIGTRAP);
    return signals;
}

CpuSampler::CpuSampler(RuntimeAdapter& runtime, int64_t interval_ns, bool trade_cpus)
    : runtime_(runtime), interval_(interval_ns), timers_left_(affordable_timers()), random_(now()) {
    if (trade_cpus) trade_.emplace();
    if (instance.exchange(this) == nullptr) watch_for_pauses();
    intercept_signal(sampling_signal, on_signal, asynchronous_signals());
    if (perf_scope_ == PerfScope::user_and_kernel) intercept_signal(SIGTRAP, on_signal, asynchronous_signals());
}

void CpuSampler::on_signal(int signal, siginfo_t* info, void* context) {
    CpuSampler& sampler = *instance;
    auto& interrupted = *static_cast<ucontext_t*>(context);
    const SpareStack::Label label = SpareStack::label_in(interrupted);
    Slot* slot = label.sampler == &sampler ? static_cast<Slot*>(label.thread) : own_slot();
    // After a recording only one can still be on its way.
    const bool from_poll =
        info->si_code == POLL_IN && slot != nullptr &&
        (sampler.stopped_ ? slot->may_get_poll_signal.exchange(false) : slot->may_get_poll_signal.load());
    const bool from_perf = signal == SIGTRAP ? is_perf_trap(*info) : from_poll;
    if (!from_perf && (info->si_code != SI_TIMER || info->si_value.sival_ptr != &sampler))
        return pass_on(signal, info, context);
    if (slot == nullptr || !slot->lock.try_lock()) return;
    const int saved_errno = errno;
    if (slot->state.tid != 0 && !slot->paused)
        slot->spare_stack.run(interrupted, [&] { sampler.handle(slot->state, from_perf, interrupted); });
    errno = saved_errno;
    slot->lock.unlock();
}

void CpuSampler::handle(ThreadState& thread, bool from_perf, const ucontext_t& context) {
    const int64_t entered = thread_cpu();
    // Signals merge, and do not say which event sent them.
    const bool only_counters = from_perf && !thread.counters.empty() && thread.perf.pending_records() == 0;
    if (!thread.counters.empty()) take_counter_samples(thread, context);
    const Due due = !thread.sampling || only_counters ? Due{}
                    : from_perf                       ? due_on_perf(thread, entered)
                                                      : due_on_tick(thread);
    const bool walks = due.count > 0 && entered >= thread.resting_until;
    thread.owed = {thread.owed.count + due.count, thread.owed.cpu + due.cpu, due.in_kernel};
    if (walks) take_samples(thread, std::exchange(thread.owed, {}), context);
    if ((due.count > 0 && !walks) || (from_perf && thread.perf.scope() == PerfScope::user)) thread.perf.drop_records();
    if (trade_ && !from_perf) trade_->on_tick(thread.trade);
    if (!from_perf && runtime_.wants_ticks()) runtime_.on_tick(context);
    const int64_t spent = thread_cpu() - entered;
    if (walks) thread.resting_until = entered + spent * cpu_per_walk;
    thread.account.charge_profiler(spent);
    handler_cpu_.fetch_add(spent, std::memory_order_relaxed);
    // What is left lost the draw, or is the handler's own.
    for (CounterEvent& counter : thread.counters) counter.take_overflows();
}

// The tick clocks and not the exact one: a thread that is hit by one tick in ten must weigh a whole tick when it is.
CpuSampler::Due CpuSampler::due_on_tick(ThreadState& thread) const {
    if (thread.perf.scope() == PerfScope::user_and_kernel) return {};
    const auto advance = [](int64_t& last, ThreadClock clock) {
        const int64_t before = std::exchange(last, read_clock(thread_clock(0, clock)));
        return last - before;
    };
    const int64_t user = advance(thread.user_ticks, ThreadClock::user_ticks);
    const int64_t kernel = std::max<int64_t>(advance(thread.ticks, ThreadClock::ticks) - user, 0);
    const bool kernel_only = thread.perf.scope() == PerfScope::user;
    const uint32_t count = thread.account.advance(kernel_only ? kernel : user + kernel);
    thread.tick_samples += count;
    return {count, count * interval_, kernel_only || kernel > user};
}

// Weighed by the thread's clock, because the event's own also runs while a hypervisor has taken the CPU away.
CpuSampler::Due CpuSampler::due_on_perf(ThreadState& thread, int64_t exact_cpu) {
    if (thread.perf.scope() == PerfScope::none) return {};
    const int64_t period = thread.perf.period();
    const int64_t elapsed = exact_cpu - std::exchange(thread.exact_cpu, exact_cpu);
    if (thread.perf.scope() == PerfScope::user) return {1, std::min(elapsed, period)};
    return {static_cast<uint32_t>(std::max<int64_t>((elapsed + period / 2) / period, 1)), elapsed};
}

Walk CpuSampler::walk_thread(const ThreadState& thread, const ucontext_t& context, SampleBuffers::Lane& lane,
                             RawSample& sample) {
    sample.time = now();
    sample.tid = thread.tid;
    sample.thread_name = current_thread_name();
    Walk walk;
    const auto read_thread = [&] {
        sample.virtual_thread = runtime_.current_virtual_thread(thread.tid);
        sample.role = runtime_.role_of_current_thread(sample.thread_name.data());
        walk = runtime_.walk_stack(context, thread.stack, lane.scratch());
    };
    if (blocks_faults(context) || !run_guarded(read_thread)) {
        lane.scratch()[0] = {.kind = FrameKind::native, .address = registers_of(context).pc};
        walk = {.frames = 1};
    }
    return walk;
}

void CpuSampler::take_samples(ThreadState& thread, Due due, const ucontext_t& context) {
    SampleBuffers::Lane* lane = buffers_.acquire(sched_getcpu());
    if (lane == nullptr) {
        buffers_.count_lost(due.count);
        return;
    }
    RawSample sample;
    const Walk walk = walk_thread(thread, context, *lane, sample);

    // A long system call leaves several kernel stacks, and one signal when it returns.
    const bool has_records = thread.perf.scope() == PerfScope::user_and_kernel;
    const size_t parts = has_records ? std::max<size_t>(thread.perf.pending_records(), 1) : 1;
    const size_t count = std::max<size_t>(due.count, parts);
    sample.weight = thread.account.net_weight(due.cpu) / parts;
    for (size_t part = 0; part < parts; ++part) {
        std::array<RawFrame, PerfEvent::max_kernel_frames> kernel;
        kernel[0] = {.kind = FrameKind::kernel};
        const size_t kernel_frames = has_records ? thread.perf.take_record(kernel) : size_t{due.in_kernel};
        sample.count = (count + part) / parts;
        sample.generated_pc = kernel_frames == 0 ? walk.generated_pc : 0;
        if (lane->push(sample, {kernel.data(), kernel_frames}, lane->scratch().first(walk.frames))) {
            sampled_cpu_.fetch_add(static_cast<int64_t>(sample.weight), std::memory_order_relaxed);
        } else {
            buffers_.count_lost(sample.count);
        }
    }
    lane->release();
}

bool CpuSampler::sample_caller(const Registers& caller, const RawSample& sample) {
    ucontext_t context{};
    set_registers(context, caller);
    pthread_sigmask(SIG_BLOCK, nullptr, &context.uc_sigmask);
    bool is_taken = false;
    const auto take = [&](const ThreadState& thread) {
        SampleBuffers::Lane* lane = buffers_.acquire(sched_getcpu());
        if (lane == nullptr) return;
        RawSample whole = sample;
        const Walk walk = walk_thread(thread, context, *lane, whole);
        is_taken = lane->push(whole, lane->scratch().first(walk.frames), {});
        lane->release();
    };
    const pid_t tid = current_tid();
    if (Slot* slot = slots_by_tid_.find(tid); slot != nullptr && slot->lock.try_lock()) {
        slot->spare_stack.run(context, [&] { take(slot->state); });
        slot->lock.unlock();
    } else {
        take({.tid = tid});
    }
    if (!is_taken) buffers_.count_lost(1);
    return is_taken;
}

CpuSampler::Slot* CpuSampler::add(pid_t tid, StackBounds stack) {
    remove(tid);
    if (free_slots_.empty()) free_slots_.push_back(&slots_.emplace_back());
    Slot* slot = free_slots_.back();
    if (!ThreadTable<Slot>::has_room_for(tid) || !slot->spare_stack.reserve({this, slot})) {
        ++unsampled_threads_;
        return nullptr;
    }
    free_slots_.pop_back();
    const int timer = timers_left_ > 0 ? create_tick_timer(tid, this) : -1;
    if (timer >= 0) --timers_left_;
    if (timer < 0 && is_alive(tid)) ++unsampled_threads_;
    {
        const std::lock_guard lock(slot->lock);
        slot->state = {.tid = tid, .timer = timer, .stack = stack, .changed_at = thread_cpu(tid), .reviewed_at = -1};
        slot->paused = true;
        slot->pauses_begun = slot->pauses_ended = 0;
        apply_mode(*slot);
    }
    slots_by_tid_.set(tid, slot);
    return slot;
}

void CpuSampler::remove(pid_t tid) {
    Slot* slot = slots_by_tid_.find(tid);
    if (slot == nullptr) return;
    slots_by_tid_.set(tid, nullptr);
    free_slots_.push_back(slot);
    const std::lock_guard lock(slot->lock);
    if (slot->state.timer >= 0 && syscall(SYS_timer_delete, slot->state.timer) == 0) ++timers_left_;
    slot->state.perf.close();
    for (CounterEvent& counter : slot->state.counters) counter.close();
    slot->state = {};
}

void CpuSampler::apply_mode(Slot& slot) {
    ThreadState& thread = slot.state;
    thread.perf.close();
    thread.sampling = sampling_;
    thread.tick_samples = 0;
    thread.owed = {};
    thread.account = CpuAccount(interval_, random_.below(interval_));
    if (!slot.paused) restart_ticks(slot);
}

void CpuSampler::restart_ticks(Slot& slot) const {
    ThreadState& thread = slot.state;
    thread.changed_at = thread_cpu(thread.tid);
    thread.ticks = read_clock(thread_clock(thread.tid, ThreadClock::ticks));
    thread.user_ticks = read_clock(thread_clock(thread.tid, ThreadClock::user_ticks));
    arm_timer(slot);
}

void CpuSampler::arm_timer(const Slot& slot) const {
    const ThreadState& thread = slot.state;
    const bool needed = ((trade_ || runtime_.wants_ticks()) && !stopped_) ||
                        (thread.sampling && thread.perf.scope() != PerfScope::user_and_kernel);
    const timespec every_tick{.tv_nsec = needed && !slot.paused ? 100'000 : 0};
    const itimerspec setting{every_tick, every_tick};
    if (thread.timer >= 0) syscall(SYS_timer_settime, thread.timer, 0, &setting, nullptr);
}

void CpuSampler::add_current_thread() {
    const StackBounds stack = current_stack();
    remove_current_thread();
    const std::lock_guard lock(mutex_);
    Slot* slot = add(current_tid(), stack);
    if (slot == nullptr) return;
    slot->spare_stack.take_up();
    set_own_pause(*slot, false);
}

// The pause lets a signal that is on its way arrive while the thread is still known.
void CpuSampler::remove_current_thread() {
    const std::lock_guard lock(mutex_);
    if (!begin_pause()) return;
    own_slot()->spare_stack.put_down();
    remove(current_tid());
}

void CpuSampler::set_sampling(bool on) {
    const std::lock_guard lock(mutex_);
    if (on == sampling_ && !stopped_) return;
    sampling_ = on && !stopped_;
    for (Slot& slot : slots_) {
        const std::lock_guard slot_lock(slot.lock);
        if (slot.state.tid != 0) apply_mode(slot);
    }
}

void CpuSampler::stop() {
    {
        const std::lock_guard lock(mutex_);
        stopped_ = true;
    }
    set_sampling(false);
    set_counters({});
}

void CpuSampler::restart(int64_t interval_ns) {
    const std::lock_guard lock(mutex_);
    restore_handlers();
    stopped_ = false;
    has_blocking_threads_ = false;
    interval_ = interval_ns;
    for (Slot& slot : slots_) {
        const std::lock_guard slot_lock(slot.lock);
        if (slot.state.tid != 0) arm_timer(slot);
    }
    for (CounterState& state : counter_states_) {
        state.error = 0;
        state.misses_kernel = false;
    }
}

void CpuSampler::adopt_threads() {
    struct stat tasks{};
    if (stat("/proc/self/task", &tasks) != 0) return;
    const std::lock_guard lock(mutex_);
    // The folder has a link for each thread, the caller among them, and two more.
    if (tasks.st_nlink == slots_.size() - free_slots_.size() + 3) return;
    for (const Slot& slot : slots_) {
        if (slot.state.tid != 0 && slot.state.stack.high == 0 && !is_alive(slot.state.tid)) remove(slot.state.tid);
    }
    const pid_t self = current_tid();
    for (const pid_t tid : all_threads()) {
        if (tid != self && slots_by_tid_.find(tid) == nullptr) add(tid, {});
    }
}

// Opens it without the lock: the first event in the system takes many milliseconds.
void CpuSampler::give_perf_event(pid_t tid, int64_t period, bool keeps_records) {
    if (const std::lock_guard lock(mutex_); Slot* slot = slots_by_tid_.find(tid)) slot->may_get_poll_signal = true;
    PerfEvent event;
    while (perf_scope_ != PerfScope::none) {
        event = PerfEvent::open(tid, period, perf_scope_, keeps_records);
        if (event.scope() != PerfScope::none || errno == ESRCH || errno == EMFILE || errno == ENOMEM) break;
        perf_scope_ = perf_scope_ == PerfScope::user_and_kernel ? PerfScope::user : PerfScope::none;
    }
    const std::lock_guard lock(mutex_);
    Slot* slot = slots_by_tid_.find(tid);
    if (slot == nullptr || !sampling_) return event.close();
    const std::lock_guard slot_lock(slot->lock);
    if (slot->paused) return event.close();
    slot->state.perf = event;
    slot->state.tick_samples = 0;
    // The first sample makes up for the half period that will, on average, follow the last.
    slot->state.exact_cpu = thread_cpu(tid) - period / 2;
    arm_timer(*slot);
}

void CpuSampler::maintain() {
    restore_handlers();
    adopt_threads();
    review_pauses();
    std::vector<std::pair<pid_t, int64_t>> busy;
    bool has_counters = false;
    const bool asks_clocks = misses_time_.exchange(false);
    if (const std::lock_guard lock(mutex_); sampling_ && perf_scope_ != PerfScope::none) {
        has_counters = counter_count_ > 0;
        busy.reserve(slots_.size());
        for (Slot& slot : slots_) {
            const std::lock_guard slot_lock(slot.lock);
            const ThreadState& thread = slot.state;
            if (thread.tid == 0 || slot.paused || thread.perf.scope() != PerfScope::none) continue;
            const int64_t used = asks_clocks ? thread_cpu(thread.tid) - thread.changed_at : 0;
            if (std::max<int64_t>(thread.tick_samples, used / interval_) < samples_before_perf) continue;
            // Off by 0.5 to 1.5%, so that it keeps step with no program that has a period of its own.
            const int64_t offset = interval_ / 200 + random_.below(interval_ / 100);
            busy.emplace_back(thread.tid, random_.below(2) == 0 ? interval_ + offset : interval_ - offset);
        }
    }
    for (const auto& [tid, period] : busy) give_perf_event(tid, period, has_counters);
}

}  // namespace perfgap::sampler
