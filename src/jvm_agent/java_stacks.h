#pragma once

#include "jvm_agent/call_traces.h"
#include "jvm_agent/hotspot/frame_reader.h"

namespace perfgap::jvm {

// The calling thread, as far as the JVM knows it.
struct JavaThread {
    JNIEnv* jni = nullptr;
    uintptr_t hotspot = 0;
};

// Walks a stack of native, generated and Java frames in a signal handler. Its job is to find the first whole Java
// frame. From there the FrameReader takes over, or AsyncGetCallTrace where that reader cannot be used or has
// lost most stacks, which is how a change in HotSpot shows that its tables do not tell of.
class JavaStacks {
public:
    // `library` is a handle from dlopen.
    JavaStacks(void* library, const CodeCache& code_cache, const FrameReader& reader);

    bool can_walk_java() const { return reads_frames() || call_traces_.exist(); }
    // A warning for the recording; empty while the stacks are whole.
    std::string_view shortcoming() const;

    sampler::Walk walk(JavaThread thread, const ucontext_t& context, sampler::StackBounds stack,
                       std::span<sampler::RawFrame> out) const;

private:
    using Frames = std::span<sampler::RawFrame>;
    struct Signal {
        JavaThread thread;
        const ucontext_t& context;
        sampler::StackBounds stack;
        bool in_generated_code;
    };

    // Each returns how many frames it wrote, or 0 if it did not get to the root.
    size_t walk_java(const Signal& signal, sampler::Registers registers, Frames out) const;
    size_t walk_generated(const Signal& signal, sampler::Registers registers, Frames out) const;
    size_t walk_interrupted_interpreter(const Signal& signal, sampler::Registers registers, Frames out) const;
    size_t walk_from_caller(const Signal& signal, const Blob& blob, sampler::Registers registers, Frames out) const;
    size_t walk_from_frame(const Signal& signal, sampler::Registers frame, bool interrupted, Frames out) const;
    size_t walk_from_anchor(const Signal& signal, Frames out) const;

    bool reads_frames() const;
    void count_reading(bool whole) const;
    size_t mark_lost_callers(const Signal& signal, Frames frames, size_t count) const;
    sampler::RawFrame frame_of(const Blob& blob, uintptr_t pc) const;

    const CodeCache& code_cache_;
    const FrameReader& reader_;
    const CallTraces call_traces_;
    mutable std::atomic<int64_t> lead_of_whole_readings_ = 0;
    mutable std::atomic<bool> has_given_up_ = false;
};

}  // namespace perfgap::jvm
