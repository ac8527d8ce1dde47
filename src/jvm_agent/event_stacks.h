#pragma once

#include <jvmti.h>

#include <atomic>

#include "jvm_agent/hotspot/frame_reader.h"
#include "jvm_agent/hotspot/threads.h"

namespace perfgap::jvm {

// Room for a stack, which may be too large for the thread's own.
using JavaFrames = std::array<sampler::RawFrame, sampler::max_managed_frames + 1>;

// The Java frames of any thread through JVMTI; null is the caller.
std::span<sampler::RawFrame> ask_for_stack(jvmtiEnv& jvmti, jthread thread, JavaFrames& room);

// The stacks of threads that are within a JVMTI event. They come from the FrameReader where it can read them. Its
// first results and then one in 256 are checked against JVMTI, and after one difference it is used no more.
class EventStacks {
public:
    EventStacks(const FrameReader& reader, const HotSpotThreads& threads) : reader_(reader), threads_(threads) {}

    std::span<sampler::RawFrame> of_current_thread(jvmtiEnv& jvmti, JavaFrames& room);
    // Without JVMTI, and safe in a signal handler. The thread is the caller or is blocked. Empty if it cannot be read.
    std::span<sampler::RawFrame> from_anchor(uintptr_t thread, std::span<sampler::RawFrame> room) const;

    bool has_lost_trust() const { return !trusted_; }

private:
    FrameReader::Reading read(uintptr_t thread, std::span<sampler::RawFrame> room) const;

    const FrameReader& reader_;
    const HotSpotThreads& threads_;
    std::atomic<uint64_t> reads_ = 0;
    std::atomic<bool> trusted_ = true;
};

}  // namespace perfgap::jvm
