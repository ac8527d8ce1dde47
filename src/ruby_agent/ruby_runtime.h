#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "ruby_agent/methods.h"
#include "ruby_agent/native_frames.h"
#include "sampler/host/runtime_calls.h"
#include "sampler/output/sample_buffers.h"

namespace perfgap::ruby {

// Ruby as the CPU sampler sees it.
//
// The signal handler reads the stack, so samples are not drawn to the places where Ruby checks for interrupts. They
// then wait for the next of those, where their frames can be named, before the thread that writes gets them.
class RubyRuntime final : public sampler::RuntimeAdapter {
public:
    explicit RubyRuntime(Methods& methods) : methods_(methods) {}

    // These need the VM lock. `buffers` is null if nothing is sampled.
    void begin(sampler::SampleBuffers* buffers);
    void set_property(std::string name, std::string value);
    void set_flag(std::string name, std::string value);
    void read_counters();
    // Before a collection may free or move the frames of samples.
    void before_marking();
    // At a safe point, before and after the methods are named.
    void hold_samples();
    void release_samples();
    bool holds_stacks() const { return !held_.empty(); }

    // In the child, where the other threads have gone with whatever they held.
    void after_fork();
    // Whether a scheduler tick has come since the last call.
    bool take_tick() { return ticked_.exchange(false, std::memory_order_relaxed); }
    void set_wants_ticks(bool wanted) { wants_ticks_ = wanted; }

    sampler::Walk walk_stack(const ucontext_t& context, sampler::StackBounds stack,
                             std::span<RawFrame, sampler::max_stack_frames> out) override;
    sampler::ThreadRole role_of_current_thread(std::string_view) override { return sampler::ThreadRole::application; }
    bool wants_ticks() const override { return wants_ticks_; }
    void on_tick(const ucontext_t& context) override;
    void drain(sampler::SampleBuffers& buffers, const sampler::SampleVisitor& visit) override;
    uintptr_t address_in_library() const override { return reinterpret_cast<uintptr_t>(rb.profile_frames); }
    void report(recording::Writer& writer) override;
    std::optional<sampler::RuntimeMemory> describe_memory() override;
    uint32_t write_frame(const RawFrame& frame, recording::Writer& writer) override;

private:
    struct Sample {
        sampler::RawSample raw;
        Stack stack;
    };

    void prepare_for_signals();
    bool may_call_ruby(const ucontext_t& context) const;
    void take_from_buffers();

    Methods& methods_;
    NativeFrames native_frames_;
    sampler::SampleBuffers* buffers_ = nullptr;
    bool is_prepared_ = false, is_fork_ = false;
    std::optional<sampler::AllocatorCode> allocator_;  // only where calling Ruby could allocate
    std::vector<Sample> held_;
    std::atomic<int> walkers_ = 0;
    std::atomic<bool> wants_ticks_ = false, ticked_ = false;

    std::mutex mutex_;  // for all below
    std::vector<Sample> named_;
    int64_t began_ = 0;
    GcTotals totals_;
    std::map<std::string, std::string> properties_, flags_;
    bool identity_is_written_ = false;
};

}  // namespace perfgap::ruby
