#include "jvm_agent/waits/thread_waits.h"

#include <sys/resource.h>

#include <memory>
#include <utility>

#include "sampler/output/run_queues.h"
#include "sampler/stacks/loaded_library.h"
#include "sampler/timers/cpu_sampler.h"

namespace perfgap::jvm {

using sampler::RawFrame;
using sampler::RawSample;
using sampler::WaitKind;
using sampler::WallFact;

namespace {

// A call that returns sooner has not left its CPU.
constexpr int64_t shortest_blocking_call = 5'000;
// Reading a thread's usage takes two system calls, so a run of quick transfers shares one reading.
constexpr int64_t usage_lasts = 200'000;
constexpr int64_t long_wait = 1'000'000'000;

Waiter::Usage own_usage(int64_t time) {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return {time, sampler::thread_cpu(), usage.ru_nvcsw};
}

// Takes out what the thread worked. It has waited only if it gave up its CPU, and was not merely made to.
bool keep_blocked_part(const Waiter::Usage& before, RawSample& call) {
    const Waiter::Usage after = own_usage(call.time);
    const auto length = static_cast<int64_t>(call.weight);
    const int64_t worked = after.cpu - before.cpu - (call.time - length - before.time);
    call.weight = length - std::clamp<int64_t>(worked, 0, length);
    return after.switches != before.switches && call.weight > 0;
}

RawSample fact_of_own_thread(WallFact fact, int64_t time) {
    return {.time = time,
            .tid = sampler::current_tid(),
            .event = sampler::Event::wall,
            .fact = fact,
            .thread_name = sampler::current_thread_name()};
}

std::span<const RawFrame> no_frames(std::span<RawFrame>) { return {}; }

[[gnu::noinline]] sampler::Registers registers_of_caller() {
    return {.pc = reinterpret_cast<uintptr_t>(__builtin_return_address(0)),
            .sp = reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()),
            .fp = *static_cast<const uintptr_t*>(__builtin_frame_address(0))};
}

// How a frame ran says nothing about a wait, and would split its stack into many.
std::span<const RawFrame> keep_java_frames(std::span<RawFrame> frames) {
    size_t kept = 0;
    for (const RawFrame& frame : frames) {
        if (frame.kind <= sampler::FrameKind::inlined)
            frames[kept++] = {frame.position, sampler::FrameKind::java, 0, frame.address};
    }
    return frames.first(kept);
}

// Compiled code releases a monitor without noting where it is, so this goes by the native frames as a CPU sample does.
[[gnu::noinline]] std::span<const RawFrame> unwind_to_java(JvmRuntime& jvm, const sampler::Registers& from,
                                                           std::span<RawFrame, sampler::max_stack_frames> room) {
    ucontext_t context{};
    sampler::set_registers(context, from);
    sampler::Walk walk;
    sampler::run_guarded([&] { walk = jvm.walk_stack(context, {}, room); });
    return keep_java_frames(room.first(walk.frames));
}

}  // namespace

ThreadWaits::ThreadWaits(JvmRuntime& runtime, EventStacks& stacks, sampler::Recorder& recorder)
    : runtime_(runtime),
      openj9_(runtime.openj9()),
      cpu_sampler_(*recorder.cpu_sampler()),
      waiters_(runtime.waiters()),
      stacks_(stacks),
      queue_(recorder.queue()) {
    if (const auto jvm = runtime.thread_library()) {
        jvm_begin_ = jvm->base;
        for (const Elf64_Phdr& part : jvm->segments)
            jvm_end_ = std::max(jvm_end_, jvm->base + part.p_vaddr + part.p_memsz);
    }
    const VmStructs& structs = runtime.structs();
    for (const char* name : {"_current_pending_monitor", "_current_waiting_monitor"}) {
        if (const auto field = structs.field(RequiredFields(structs).either("JavaThread", "Thread", name), name))
            monitor_fields_.push_back(field->place);
    }
}

bool ThreadWaits::is_in_jvm(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - jvm_begin_ < jvm_end_ - jvm_begin_;
}

// As in Object.wait, and while another thread initialises a class.
bool ThreadWaits::wants_monitor(const Waiter& waiter) const {
    if (openj9_ != nullptr) return openj9_->threads.wants_monitor(waiter.record);
    return std::ranges::any_of(monitor_fields_,
                               [&](uintptr_t field) { return sampler::load<uintptr_t>(waiter.record + field) != 0; });
}

uint64_t ThreadWaits::on_thread_create() { return queue_.is_open() && waiters_.current() != nullptr ? push_wake() : 0; }

void ThreadWaits::on_thread_start(uint64_t wake_key) {
    waiters_.add_current(runtime_.current_record());
    if (!queue_.is_open()) return;
    RawSample start = fact_of_own_thread(WallFact::start, sampler::now());
    start.thread_name = {};  // it is still that of its starter
    start.wake_key = wake_key;
    queue_.push_at_once(start, {}, no_frames);
}

void ThreadWaits::on_thread_end() {
    if (waiters_.current() == nullptr || !queue_.is_open()) return;
    RawSample end = fact_of_own_thread(WallFact::end, sampler::now());
    const std::optional<int64_t> total = sampler::run_queue_time(end.tid);
    end.weight = total.value_or(0);
    if (total) queue_.push_at_once(end, {}, no_frames);
}

// Also while the recording is paused, because the wait may outlast that.
void ThreadWaits::begin(Waiter& waiter) {
    const int64_t time = sampler::now();
    waiter.ended_virtual = 0;
    waiter.draw.store(waiter.random.fraction(), std::memory_order_relaxed);
    waiter.wake_key.store(0, std::memory_order_relaxed);
    waiter.began.store(time, std::memory_order_relaxed);
    waiter.since.store(time, std::memory_order_release);
}

std::optional<RawSample> ThreadWaits::end(Waiter& waiter, int64_t least_length) {
    const int64_t since = waiter.since.exchange(0);
    if (since == 0 || !queue_.is_open()) return std::nullopt;
    const int64_t time = sampler::now();
    const bool was_cut = since != waiter.began;
    if (!was_cut && time - since < least_length) return std::nullopt;
    const double chance = was_cut ? 1 : chances_.offer(time, time - since);
    if (waiter.draw >= chance) return std::nullopt;
    RawSample sample = fact_of_own_thread(WallFact::wait, time);
    if (sample.tid != waiter.tid) return std::nullopt;  // it is a forked child
    sample.weight = std::max<int64_t>(time - since, 0);
    sample.chance = chance;
    sample.virtual_thread = waiter.mounted;
    sample.wake_key = waiter.wake_key;
    sample.wait_kind = waiter.kind;
    return sample;
}

Waiter* ThreadWaits::before_call(Call call, const void* caller) {
    Waiter* waiter = waiters_.current();
    if (waiter == nullptr || waiter->is_in_call || waiter->is_announced || is_in_jvm(caller)) return nullptr;
    waiter->is_in_call = true;
    const WaitKind kind =
        call == Call::sleep ? WaitKind::sleep : (call == Call::queue ? WaitKind::queue : WaitKind::io);
    waiter->kind.store(kind, std::memory_order_relaxed);
    begin(*waiter);
    if (call != Call::transfer || !queue_.is_open()) {
        waiter->usage.time = 0;
    } else if (const int64_t time = waiter->began; time - waiter->usage.time > usage_lasts) {
        waiter->usage = own_usage(time);
    }
    return waiter;
}

void ThreadWaits::after_call(Waiter& waiter, Call call) {
    const bool is_measured = call == Call::transfer && waiter.usage.time != 0 && waiter.since == waiter.began;
    std::optional<RawSample> sample = end(waiter, shortest_blocking_call);
    if (sample && (!is_measured || keep_blocked_part(waiter.usage, *sample))) push_own(*sample);
    if (call == Call::transfer && sampler::now() - waiter.began >= shortest_blocking_call) waiter.usage.time = 0;
    waiter.is_in_call = false;
}

Waiter* ThreadWaits::before_condition(const void* condition, const void* caller) {
    Waiter* waiter = waiters_.current();
    if (waiter == nullptr || waiter->is_in_call) return nullptr;
    waiter->is_in_call = true;
    waiter->usage.time = 0;
    const bool is_announced = waiter->is_announced;
    if (!is_announced) {
        const WaitKind of_jvm = wants_monitor(*waiter) ? WaitKind::lock : within_jvm;
        waiter->kind.store(is_in_jvm(caller) ? of_jvm : WaitKind::queue, std::memory_order_relaxed);
    }
    if (!is_announced || waiter->since == 0) begin(*waiter);
    Waiters::list(*waiter, condition);
    return waiter;
}

void ThreadWaits::after_condition(Waiter& waiter, bool has_timed_out) {
    Waiters::unlist(waiter);
    if (!waiter.is_announced) {
        if (has_timed_out) waiter.wake_key = 0;
        if (const std::optional<RawSample> sample = end(waiter, 0)) push_own(*sample);
    }
    waiter.is_in_call = false;
}

// The stack is walked only for a wait that may be taken, which will have grown a little by then.
void ThreadWaits::before_signal(const void* condition) {
    if (!queue_.is_open()) return;
    uint64_t key = 0;
    Waiters::for_each_on(condition, [&](Waiter& waiter) {
        const int64_t time = sampler::now(), length = 2 * (time - waiter.began) + 50'000;
        const bool may_be_taken = waiter.since != waiter.began || waiter.draw < chances_.expect(time, length);
        if (may_be_taken && key == 0) key = push_wake();
        waiter.wake_key = key;
    });
}

void ThreadWaits::announce(WaitKind kind) {
    Waiter* waiter = waiters_.current();
    if (waiter == nullptr) return;
    waiter->since.store(0, std::memory_order_relaxed);
    waiter->kind.store(kind, std::memory_order_relaxed);
    waiter->is_announced.store(true, std::memory_order_release);
}

std::optional<RawSample> ThreadWaits::end_announced() {
    Waiter* waiter = waiters_.current();
    return waiter != nullptr && waiter->is_announced.exchange(false) ? end(*waiter, 0) : std::nullopt;
}

void ThreadWaits::drop_announcements() {
    waiters_.for_each([](Waiter& waiter) {
        if (waiter.is_announced.exchange(false) && waiter.condition == nullptr) waiter.since = 0;
    });
}

std::span<const RawFrame> ThreadWaits::walk_own_stack(std::span<RawFrame, sampler::max_stack_frames> room) {
    const uintptr_t thread = runtime_.threads().current();
    // A native library's coroutine has no way back to Java, and perhaps no room for the walk.
    const bool is_on_own_stack =
        runtime_.threads().stack_of(thread).holds_word(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
    if (!is_on_own_stack || waiters_.current() == nullptr) return {};
    const std::span<const RawFrame> frames = stacks_.from_anchor(thread, room.first(sampler::max_managed_frames + 1));
    return frames.empty() ? unwind_to_java(runtime_, registers_of_caller(), room) : frames;
}

std::span<const RawFrame> ThreadWaits::walk_at_rest(const Waiter& waiter, std::span<RawFrame> room) const {
    if (openj9_ == nullptr) return stacks_.from_anchor(waiter.record, room);
    if (!openj9_->threads.is_at_rest(waiter.record)) return {};
    return keep_java_frames(room.first(openj9_->stacks.walk_at_rest(waiter.record, room)));
}

// Its compiled code releases a monitor on the Java stack, which has no room for a walk.
void ThreadWaits::push_own_of_openj9(const RawSample& sample) {
    const Waiter* waiter = waiters_.current();
    const sampler::Registers here = registers_of_caller();
    const auto walk = [&](std::span<RawFrame, sampler::max_stack_frames> room) {
        return openj9_->threads.is_at_rest(waiter->record)
                   ? walk_at_rest(*waiter, room.first(sampler::max_managed_frames + 1))
                   : unwind_to_java(runtime_, here, room);
    };
    if (waiter == nullptr || !cpu_sampler_.run_on_spare_stack([&] { queue_.push_at_once(sample, {}, walk); }))
        queue_.push_at_once(sample, {}, no_frames);
}

void ThreadWaits::push_own(const RawSample& sample) {
    if (openj9_ != nullptr) return push_own_of_openj9(sample);
    queue_.push_at_once(sample, {}, [&](auto room) { return walk_own_stack(room); });
}

uint64_t ThreadWaits::push_wake() {
    RawSample wake = fact_of_own_thread(WallFact::wake, sampler::now());
    wake.wake_key = queue_.new_wake_key();
    wake.role = runtime_.role_of_current_thread(wake.thread_name.data());
    if (const Waiter* waker = waiters_.current())
        wake.virtual_thread = waker->mounted != 0 ? waker->mounted.load() : waker->ended_virtual;
    push_own(wake);
    return wake.wake_key;
}

void ThreadWaits::cut_all() { cut(0); }

void ThreadWaits::cut_long() {
    if (!queue_.is_open() || sampler::now() < next_long_cut_) return;
    cut(long_wait);
    next_long_cut_ = sampler::now() + long_wait;
}

// What was read of a thread holds if it is still in the same wait afterwards.
void ThreadWaits::cut(int64_t least_length) {
    const auto room = std::make_unique_for_overwrite<JavaFrames>();
    waiters_.for_each([&](Waiter& waiter) {
        int64_t since = waiter.since;
        if (since == 0) return;
        const int64_t time = sampler::now(), written = least_length > 0 ? since - waiter.began : 0;
        if (time - since <= std::max(least_length, written)) return;
        const RawSample piece{.time = time,
                              .weight = static_cast<uint64_t>(time - since),
                              .virtual_thread = waiter.mounted,
                              .tid = waiter.tid,
                              .event = sampler::Event::wall,
                              .fact = WallFact::unfinished_wait,
                              .wait_kind = waiter.kind};
        const std::span<const RawFrame> frames = walk_at_rest(waiter, *room);
        if (waiter.since.compare_exchange_strong(since, time))
            queue_.push_at_once(piece, {}, [&](auto) { return frames; });
    });
}

}  // namespace perfgap::jvm
