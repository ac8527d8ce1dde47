#include "ruby_agent/ruby_runtime.h"

#include <sched.h>

#include <utility>

#include "ruby_agent/process_hooks.h"
#include "ruby_agent/safe_point.h"
#include "sampler/host/signals.h"
#include "sampler/stacks/unwind.h"

namespace perfgap::ruby {
namespace {

// Enough to get out of a library and to see whether the compiler called it.
constexpr size_t native_frames_walked = 64;
static_assert(native_frames_walked + room_for_ruby_frames <= sampler::max_stack_frames);

}  // namespace

void RubyRuntime::begin(sampler::SampleBuffers* buffers) {
    buffers_ = buffers;
    if (buffers != nullptr && !std::exchange(is_prepared_, true)) prepare_for_signals();
    const std::lock_guard lock(mutex_);
    began_ = sampler::now();
    identity_is_written_ = false;
}

void RubyRuntime::prepare_for_signals() {
    keep_signal_stacks();
    if (!sampler::make_thread_variables_safe(ruby_library())) allocator_.emplace();
    // Ruby's library may bind its calls when it first makes them, which no signal handler should do.
    Stack room(room_for_ruby_frames);
    read_ruby_frames(std::span<RawFrame, room_for_ruby_frames>(room));
}

bool RubyRuntime::may_call_ruby(const ucontext_t& context) const {
    return !allocator_ || !allocator_->may_have_run(context);
}

void RubyRuntime::after_fork() {
    sampler::forget_guards();
    buffers_ = nullptr;
    walkers_ = 0;
    is_fork_ = true;
    new (&mutex_) std::mutex;
}

void RubyRuntime::set_property(std::string name, std::string value) {
    const std::lock_guard lock(mutex_);
    properties_[std::move(name)] = std::move(value);
    identity_is_written_ = false;
}

void RubyRuntime::set_flag(std::string name, std::string value) {
    const std::lock_guard lock(mutex_);
    flags_[std::move(name)] = std::move(value);
    identity_is_written_ = false;
}

void RubyRuntime::read_counters() {
    const GcTotals totals = read_gc_totals();
    const std::lock_guard lock(mutex_);
    totals_ = totals;
}

// No Ruby frames are read within a collection, which may be moving them. The next safe point supplies them.
sampler::Walk RubyRuntime::walk_stack(const ucontext_t& context, sampler::StackBounds stack,
                                      std::span<RawFrame, sampler::max_stack_frames> out) {
    sampler::Registers registers = sampler::registers_of(context);
    size_t count =
        sampler::walk_native_frames(registers, stack, out.first(native_frames_walked), [](uintptr_t) { return false; });
    if (!may_call_ruby(context) || rb.native_thread_p() == 0) return {count};
    ++walkers_;
    if (rb.during_gc() == 0) {
        const auto room = out.subspan(count).first<room_for_ruby_frames>();
        if (!sampler::run_guarded([&] { count += read_ruby_frames(room); })) out[count++] = frame_of(Label::unknown);
    } else {
        out[count++] = frame_of(rb.thread_has_gvl_p() != 0 ? Label::gc : Label::unknown);
    }
    --walkers_;
    request_safe_point(context);
    return {count};
}

void RubyRuntime::on_tick(const ucontext_t& context) {
    ticked_.store(true, std::memory_order_relaxed);
    if (may_call_ruby(context)) request_safe_point(context);
}

void RubyRuntime::take_from_buffers() {
    if (buffers_ == nullptr) return;
    buffers_->drain([&](const sampler::RawSample& raw, std::span<const RawFrame> frames) {
        methods_.hold(held_.emplace_back(Sample{raw, {frames.begin(), frames.end()}}).stack);
    });
}

// A thread that runs without the VM lock may have begun its walk before the collection did.
void RubyRuntime::before_marking() {
    while (walkers_ > 0) sched_yield();
    take_from_buffers();
}

void RubyRuntime::hold_samples() {
    take_from_buffers();
    for (Sample& sample : held_) {
        if (sample.stack.back() != frame_of(Label::gc) || sample.raw.tid != sampler::current_tid()) continue;
        const Stack callers = methods_.hold_stack();
        sample.stack.insert(sample.stack.end(), callers.begin(), callers.end());
    }
}

void RubyRuntime::release_samples() {
    if (held_.empty()) return;
    const std::lock_guard lock(mutex_);
    for (Sample& sample : held_) {
        methods_.resolve(sample.stack);
        named_.push_back(std::move(sample));
    }
    held_.clear();
}

void RubyRuntime::drain(sampler::SampleBuffers&, const sampler::SampleVisitor& visit) {
    std::unique_lock lock(mutex_);
    std::vector<Sample> samples = std::exchange(named_, {});
    const int64_t began = began_;
    lock.unlock();
    for (Sample& sample : samples) {
        if (sample.raw.time < began) continue;  // it is of an earlier recording, or of the parent's
        native_frames_.simplify(sample.stack);
        visit(sample.raw, sample.stack);
    }
}

void RubyRuntime::report(recording::Writer& writer) {
    const std::lock_guard lock(mutex_);
    writer.counter("allocated_objects", totals_.objects);
    writer.counter("collections", totals_.collections);
    writer.seconds_counter("gc_time", totals_.nanoseconds);
    if (std::exchange(identity_is_written_, true)) return;
    for (const auto& [name, value] : properties_) writer.property(name, value);
    for (const auto& [name, value] : flags_) writer.flag(name, value);
}

std::optional<sampler::RuntimeMemory> RubyRuntime::describe_memory() {
    const std::lock_guard lock(mutex_);
    return {{.heap_in_use = totals_.heap_in_use, .unplaced_heap = totals_.heap_bytes, .is_fork = is_fork_}};
}

uint32_t RubyRuntime::write_frame(const RawFrame& frame, recording::Writer& writer) {
    return methods_.write(frame, writer);
}

}  // namespace perfgap::ruby
