#include "ruby_agent/waits.h"

#include <algorithm>
#include <utility>

#include "ruby_agent/blocking_calls.h"
#include "ruby_agent/safe_point.h"
#include "ruby_agent/wait_kinds.h"
#include "sampler/host/signals.h"

namespace perfgap::ruby {
namespace {

using recording::WaitKind;
using sampler::WallFact;

constexpr size_t most_holds = 256, most_call_waits = 256, most_fibers = 1 << 18;

Waits* the_waits = nullptr;
thread_local BlockedTimeMeter own_meter;

// A thread that has just ended has none.
bool has_frames(VmThread thread) {
    Value frame = 0;
    return profile_frames_of(thread, 1, &frame, nullptr) > 0;
}

std::span<const RawFrame> frames_of(const std::shared_ptr<Stack>& stack) {
    return stack ? std::span<const RawFrame>(*stack) : std::span<const RawFrame>();
}

}  // namespace

Waits::Waits(Methods& methods) : methods_(methods) { the_waits = this; }

void Waits::begin(sampler::EventQueue& queue, int64_t interval) {
    end();
    queue_ = &queue;
    moments_ = {interval};
    call_waits_.reserve(most_call_waits);
    call_stack_.resize(room_for_ruby_frames);
    listen_to_vm_lock(this);
    if (std::exchange(calls_are_hooked_, true)) return;
    hook_blocking_calls({[] { return the_waits->before_call(); },
                         [](int64_t began, bool is_sleep) { the_waits->after_call(began, is_sleep); }});
}

void Waits::end() {
    if (!is_on()) return;
    listen_to_vm_lock(nullptr);
    queue_ = nullptr;
    if (std::exchange(follows_fibers_, false)) rb.remove_event_hook(on_fiber_switch);
    forget_fibers();
    scheduler_seen_ = 0;
    holder_ = nullptr;
    holds_.clear();
    finished_.clear();
    unnamed_.clear();
    call_waits_.clear();
    const std::lock_guard lock(mutex_);
    threads_.clear();
    ready_threads_ = 0;
}

void Waits::after_fork() {
    listen_to_vm_lock(nullptr);
    new (&mutex_) std::mutex;
    own_meter = {};  // the kernel counts from zero again
    holder_ = nullptr;
}

// A thread that asked for a safe point on its way into a wait would come back for the VM lock at once.
std::shared_ptr<Stack> Waits::held(Stack stack) {
    if (!at_safe_point_ && !is_releasing_) request_safe_point();
    return unnamed_.emplace_back(std::make_shared<Stack>(std::move(stack)));
}

Waits::Place Waits::holder_here() {
    holder_->identity = {sampler::current_tid(), sampler::current_thread_name()};
    Place place = holder_->identity;
    if (rb.during_gc() == 0) place.stack = held(methods_.hold_stack(holder_id_));
    return place;
}

bool Waits::on_release(VmThread id) {
    const int64_t time = sampler::now();
    if (holder_ != nullptr && id == holder_id_) {
        is_releasing_ = true;
        end_hold(time);
        is_releasing_ = false;
        holder_ = nullptr;
        last_release_ = time;
    }
    const auto found = threads_.find(id);
    if (found == threads_.end()) return false;
    const bool lives = has_frames(id);
    if (lives) {
        notice_scheduler(time);
        if (queue_->is_open()) own_meter.begin(time, moments_.due_after(time));
    }
    const std::lock_guard lock(mutex_);
    found->second.released = time;
    if (std::exchange(found->second.ready, 0) != 0) --ready_threads_;
    if (!lives) threads_.erase(found);
    return lives;
}

void Waits::end_hold(int64_t time) {
    if (ready_threads_ == 0 || moments_.chance(present_hold_.begin, time) == 0 || !queue_->is_open()) return;
    if (present_hold_.holder.tid == 0) present_hold_.holder = holder_here();
    present_hold_.end = time;
    if (holds_.size() == most_holds) holds_.pop_front();
    holds_.push_back(present_hold_);
}

void Waits::on_ready(VmThread id) {
    const std::lock_guard lock(mutex_);
    const auto found = threads_.find(id);
    if (found == threads_.end() || found->second.released == 0 || found->second.ready != 0) return;
    found->second.ready = sampler::now();
    ++ready_threads_;
}

// The wait goes on until the thread has woken up, so the stack is also read if the wait is nearly due.
void Waits::on_wake(VmThread id) {
    const auto found = threads_.find(id);
    if (holder_ == nullptr || found == threads_.end() || found->second.waker.tid != 0) return;
    const int64_t time = sampler::now();
    const bool is_due = moments_.due_after(found->second.released) < time + moments_.interval / 50;
    found->second.waker = is_due && queue_->is_open() ? holder_here() : holder_->identity;
    found->second.waker.time = time;
}

// A new thread waits for the lock from the start.
void Waits::on_creation(VmThread id) {
    if (holder_ == nullptr || id == holder_id_) return;
    Place starter = queue_->is_open() ? holder_here() : holder_->identity;
    starter.time = sampler::now();
    const std::lock_guard lock(mutex_);
    if (threads_[id].ready == 0) ++ready_threads_;
    threads_[id] = {.released = starter.time, .ready = starter.time, .waker = starter};
}

void Waits::on_acquire(VmThread id) {
    const int64_t time = sampler::now();
    std::unique_lock lock(mutex_);
    Thread& thread = threads_[id];
    const int64_t released = std::exchange(thread.released, 0), ready = thread.ready != 0 ? thread.ready : time;
    if (std::exchange(thread.ready, 0) != 0) --ready_threads_;
    lock.unlock();
    holder_id_ = id;
    holder_ = &thread;
    meter_ = &own_meter;
    present_hold_ = {.begin = time};
    const Place waker = std::exchange(thread.waker, {});
    if (thread.identity.tid == 0) {
        thread.identity = {sampler::current_tid(), sampler::current_thread_name()};
        if (released == 0 || !queue_->is_open()) return;
        finished_.push_back(
            {.begin = released, .end = released, .place = thread.identity, .waker = waker, .fact = WallFact::start});
        return add_lock_wait(thread.identity, released, time);
    }
    if (released == 0 || moments_.due_after(released) > time || !queue_->is_open()) return;
    std::optional<Wait> wait = blocked_part(released, ready, time);
    if (!wait && moments_.chance(ready, time) == 0) return;
    const Place place = holder_here();
    if (wait) {
        wait->place = place;
        wait->waker = waker;
        finished_.push_back(*wait);
    }
    add_lock_wait(place, ready, time);
}

// What the thread has computed meanwhile is in its CPU samples, and is taken to have come first.
std::optional<Waits::Wait> Waits::blocked_part(int64_t begin, int64_t end, int64_t time) {
    const double chance = moments_.chance(begin, end);
    const int64_t blocked = chance > 0 ? meter_->blocked(begin, end, time) : 0;
    if (blocked == 0) return std::nullopt;
    return Wait{.begin = end - blocked, .end = end, .chance = chance};
}

// It is cut where the holder changes. Short holds are sampled as waits are, and each stands for the time up to the
// next.
void Waits::add_lock_wait(const Place& place, int64_t begin, int64_t end) {
    Wait part{.begin = begin, .chance = moments_.chance(begin, end), .kind = WaitKind::vm_lock, .place = place};
    if (part.chance == 0) return;
    const auto end_part = [&](int64_t time, int64_t woken) {
        part.end = time;
        part.waker.time = woken;
        finished_.push_back(part);
        part.begin = time;
    };
    for (auto hold = std::ranges::upper_bound(holds_, begin, {}, &Hold::end); hold != holds_.end(); ++hold) {
        if (part.waker.tid != 0) end_part(hold->begin, hold->begin);
        part.waker = hold->holder;
    }
    end_part(end, last_release_);
}

int64_t Waits::before_call() {
    const int64_t time = sampler::now();
    if (queue_->is_open()) meter_->begin(time, moments_.due_after(time));
    return time;
}

void Waits::after_call(int64_t began, bool is_sleep) {
    if (!is_known_holder() || !queue_->is_open() || rb.during_gc() != 0) return;
    const int64_t time = sampler::now();
    std::optional<Wait> wait = blocked_part(began, time, time);
    if (!wait) return;
    if (call_waits_.empty()) {
        call_frames_ = 0;
        sampler::run_guarded(
            [&] { call_frames_ = read_ruby_frames(std::span(call_stack_).first<room_for_ruby_frames>()); });
        holder_->identity = {sampler::current_tid(), sampler::current_thread_name()};
        request_safe_point();
    }
    wait->kind = is_sleep ? WaitKind::sleep : WaitKind::io;
    wait->place = holder_->identity;
    if (call_waits_.size() < most_call_waits) return call_waits_.push_back(*wait);
    // The last grows by the time that the others stand for.
    Wait& last = call_waits_.back();
    const auto weight = [](const Wait& of) { return static_cast<double>(of.end - of.begin) / of.chance; };
    const double both = weight(last) + weight(*wait);
    last.end = std::min(time, last.begin + static_cast<int64_t>(both));
    last.chance = static_cast<double>(last.end - last.begin) / both;
}

void Waits::hold_call_waits() {
    if (call_waits_.empty()) return;
    const std::span frames = std::span(call_stack_).first(call_frames_);
    methods_.hold(frames);
    const std::shared_ptr<Stack> stack = held({frames.begin(), frames.end()});
    for (const Wait& wait : call_waits_) finished_.emplace_back(wait).place.stack = stack;
    call_waits_.clear();
}

// Programs without a scheduler may switch fibers very often, and are spared the hook.
void Waits::notice_scheduler(int64_t time) {
    if (scheduler_seen_ != 0 || rb.fiber_scheduler_get() == nil()) return;
    scheduler_seen_ = time;
    knows_all_fibers_ = true;
    request_safe_point();
}

// A fiber that is not known has been waiting since shortly before its scheduler was noticed, or is new.
void Waits::on_fiber_switch(Value, TraceArgument*) {
    Waits& self = *the_waits;
    if (self.holder_ == nullptr) return;
    const int64_t time = sampler::now();
    const Value fiber = rb.fiber_current(), left = std::exchange(self.holder_->fiber, fiber);
    if (self.fibers_left_.size() >= most_fibers) self.forget_fibers();
    if (left != 0 && rb.fiber_alive_p(left) == true_value) self.fibers_left_[left] = time;
    int64_t begin = self.knows_all_fibers_ ? self.scheduler_seen_ : time;
    if (const auto found = self.fibers_left_.find(fiber); found != self.fibers_left_.end()) {
        begin = found->second;
        self.fibers_left_.erase(found);
    }
    const double chance = self.moments_.chance(begin, time);
    if (chance > 0 && self.queue_->is_open())
        self.finished_.push_back(
            {.begin = begin, .end = time, .chance = chance, .place = self.holder_here(), .fiber = fiber});
}

// Their objects are not kept alive, so it is not known where those have moved.
void Waits::forget_fibers() {
    fibers_left_.clear();
    knows_all_fibers_ = false;
}

void Waits::on_marking() {
    if (!is_on()) return;
    hold_call_waits();
    if (!follows_fibers_) return;
    for (const auto& [id, thread] : threads_) rb.gc_mark_maybe(thread.fiber);
}

void Waits::hold_samples() {
    if (!is_on()) return;
    at_safe_point_ = true;
    if (!is_known_holder()) listen_to_vm_lock(this);
    hold_call_waits();
    notice_scheduler(sampler::now());
    if (scheduler_seen_ != 0 && !std::exchange(follows_fibers_, true)) add_hook(Hook::fiber_switch, on_fiber_switch);
    // Most safe points follow a CPU sample, so this tells more of the holder's work than where it lets go.
    if (ready_threads_ > 0 && queue_->is_open()) present_hold_.holder = holder_here();
}

void Waits::hold_unfinished() {
    if (!is_on()) return;
    const int64_t time = sampler::now();
    const VmThread own = vm_thread_of(rb.thread_current());
    hold_samples();
    end_hold(last_release_ = time);
    const std::lock_guard lock(mutex_);
    for (const auto& [id, thread] : threads_) {
        if (id == own || thread.released == 0 || thread.identity.tid == 0) continue;
        const int64_t ready = thread.ready != 0 ? thread.ready : time;
        Place place{.tid = thread.identity.tid, .stack = held(methods_.hold_stack(id))};
        sampler::kernel_name_of(place.tid).copy(place.name.data(), place.name.size() - 1);
        if (const double chance = moments_.chance(thread.released, ready); chance > 0) {
            finished_.push_back({.begin = thread.released,
                                 .end = ready,
                                 .chance = chance,
                                 .place = place,
                                 .waker = thread.waker,
                                 .fact = thread.ready == 0 ? WallFact::unfinished_wait : WallFact::wait});
        }
        add_lock_wait(place, ready, time);
    }
}

void Waits::release_samples() {
    for (const std::shared_ptr<Stack>& stack : unnamed_) methods_.resolve(*stack);
    unnamed_.clear();
    for (const Wait& wait : finished_) pass_on(wait);
    finished_.clear();
    at_safe_point_ = false;
}

uint64_t Waits::pass_on_wake(const Place& waker) {
    if (waker.tid == 0) return 0;
    const uint64_t key = queue_->new_wake_key();
    queue_->push({.time = waker.time,
                  .wake_key = key,
                  .tid = waker.tid,
                  .event = recording::Event::wall,
                  .fact = WallFact::wake,
                  .thread_name = waker.name},
                 frames_of(waker.stack), {});
    return key;
}

void Waits::pass_on(const Wait& wait) {
    std::span<const RawFrame> frames = frames_of(wait.place.stack);
    sampler::RawSample sample{.time = wait.end,
                              .weight = static_cast<uint64_t>(wait.end - wait.begin),
                              .chance = wait.chance,
                              .tid = wait.place.tid,
                              .event = recording::Event::wall,
                              .fact = wait.fact,
                              .thread_name = wait.place.name};
    if (wait.fiber != 0) {
        frames = beneath_scheduler(methods_, frames);
        if (frames.empty()) return;
        sample.virtual_thread = wait.fiber / sizeof(Value);
        sample.tid = 0;
        sample.thread_name = {"(fibers)"};
    }
    sample.wait_kind = wait.kind ? *wait.kind : kind_of_wait(methods_, frames, wait.waker.tid != 0);
    // Whoever ends a wait for I/O, as a timeout's thread does, is not what it was waiting for.
    if (sample.wait_kind != WaitKind::io || wait.fact == WallFact::start) sample.wake_key = pass_on_wake(wait.waker);
    queue_->push(sample, frames, {});
}

}  // namespace perfgap::ruby
