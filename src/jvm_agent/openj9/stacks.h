#pragma once

#include "jvm_agent/openj9/frame_walker.h"
#include "sampler/stacks/loaded_library.h"
#include "sampler/stacks/unwind.h"

namespace perfgap::jvm::openj9 {

// Walks a thread's native and Java frames in a signal handler. Its job is to find the innermost Java frame.
//
// Each thread has two stacks. Java frames lie on one that the JVM allocates, and compiled code runs on that. The
// interpreter and all C code run on the thread's own.
class Stacks {
public:
    Stacks(const Ddr& ddr, const Vm& vm, const MethodNames& methods, const CompiledCode& code);
    bool can_walk_java() const { return known_; }

    // Once the JVM has initialised, and faults are guarded. Until then there are no Java frames.
    void begin();

    sampler::Walk walk(const ucontext_t& context, sampler::StackBounds stack, std::span<sampler::RawFrame> out) const;
    // Returns how many Java frames it wrote, of any thread that is at rest. The JVM must know the caller.
    size_t walk_at_rest(uintptr_t thread, std::span<sampler::RawFrame> out) const;

private:
    using Frames = std::span<sampler::RawFrame>;
    using Count = std::optional<size_t>;
    struct Signal {
        FrameWalker::Thread& thread;
        uintptr_t address;  // of the J9VMThread
        sampler::Registers registers;
        sampler::StackBounds java_stack;
    };

    sampler::Walk walk_on_java_stack(const Signal& signal, Frames out) const;
    Count walk_interrupted_body(const Signal& signal, uintptr_t body, Frames out) const;
    uintptr_t find_helper_call(const Signal& signal, uintptr_t sp) const;

    // Each returns how many frames it wrote; empty if the guess was wrong. `sp` is on the Java stack.
    Count walk_from_popped_caller(const Signal& signal, uintptr_t sp, Frames out) const;
    Count walk_from_popped_or_pushed_caller(const Signal& signal, uintptr_t sp, Frames out) const;
    Count walk_from_last_interpreted(const Signal& signal, uintptr_t sp, Frames out) const;
    bool frame_fits(const Signal& signal, uintptr_t body, uintptr_t sp) const;
    Count walk_from_caller(const Signal& signal, uintptr_t pc, uintptr_t sp, Frames out) const;

    size_t walk_on_own_stack(const Signal& signal, sampler::StackBounds stack, Frames out) const;
    bool is_in_helper(const Signal& signal, sampler::StackBounds entry) const;
    uintptr_t find_interpreter(const Signal& signal, sampler::StackBounds entry) const;
    Count walk_from_interpreter(const Signal& signal, uintptr_t interpreter, Frames out) const;

    const Vm& vm_;
    const MethodNames& methods_;
    const CompiledCode& code_;
    const FrameWalker walker_;
    struct Offsets {
        uintptr_t java_stack, stack_end, stack_size, entry, helper_return, saved_sp, saved_interpreter, saved_pc,
            saved_arguments, saved_method, interpreter_loop, jit, find_body;
    } at_{};
    bool known_;
    std::atomic<bool> begun_ = false;  // publishes those below
    sampler::LoadedLibrary vm_library_, jit_library_;
};

}  // namespace perfgap::jvm::openj9
