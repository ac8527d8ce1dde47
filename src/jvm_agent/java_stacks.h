#pragma once

#include <jni.h>

#include "jvm_agent/hotspot/code_cache.h"
#include "sampler/unwind.h"

namespace perfgap::jvm {

// A Java frame's address is its jmethodID and its position the bytecode index; a stub's address is an instruction's.
// Without a method, the position says what stands in for it.
enum Placeholder : int32_t { unknown_java_frames = -100, truncated_frames = -101 };

// The calling thread, as far as the JVM knows it.
struct JavaThread {
    JNIEnv* jni = nullptr;
    uintptr_t hotspot = 0;
};

// Walks a stack of native, generated and Java frames in a signal handler. The Java frames come from AsyncGetCallTrace,
// which is helped over the frames where it would give up.
class JavaStacks {
public:
    // `library` is a handle from dlopen.
    JavaStacks(void* library, const VmStructs& structs, const CodeCache& code_cache);

    bool can_walk_java() const { return get_call_trace_ != nullptr; }

    sampler::Walk walk(JavaThread thread, const ucontext_t& context, sampler::StackBounds stack,
                       std::span<sampler::RawFrame> out) const;

private:
    using Frames = std::span<sampler::RawFrame>;
    struct CallTrace;

    // Each returns how many frames it wrote.
    size_t walk_generated(JavaThread thread, sampler::Registers registers, bool is_leaf, sampler::StackBounds stack,
                          Frames out) const;
    size_t walk_from_anchor(JavaThread thread, const ucontext_t& context, sampler::StackBounds stack, Frames out) const;
    size_t trace_at(JavaThread thread, sampler::Registers registers, bool is_return_address, Frames out) const;
    size_t trace(JavaThread thread, const ucontext_t& context, Frames out) const;

    bool has_left_java(JavaThread thread) const;
    sampler::RawFrame frame_of(const Blob& blob, uintptr_t pc) const;
    void mark_how_it_ran(const Blob& blob, Frames frames) const;

    void (*get_call_trace_)(CallTrace*, jint, const void*);
    const CodeCache& code_cache_;
    uintptr_t anchor_sp_at_, anchor_pc_at_, anchor_fp_at_, state_at_;
    bool knows_anchor_;
};

}  // namespace perfgap::jvm
