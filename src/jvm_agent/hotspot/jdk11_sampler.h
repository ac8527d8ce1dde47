#pragma once

#include <jni.h>

#include "jvm_agent/hotspot/threads.h"

namespace perfgap::jvm {

// Makes up for two faults of JDK 11's allocation sampler, neither of which a shorter interval helps.
//
// It takes the size of each sampled object off the next gap, and so samples too often after it; the chances allow for
// that. And it marks the next sample point by ending the thread's allocation buffer early, but forgets to after an
// object that did not fit the buffer, so that the rest of the buffer is not sampled; the mark is put back.
class Jdk11Sampler {
public:
    Jdk11Sampler(const VmStructs& structs, const HotSpotThreads& threads);

    // To be called for each object that the JVM reports, on its thread. Returns the chance that it had.
    double on_sample(jobject object, uint64_t bytes, uint64_t interval) const;

private:
    bool mark_if_outside_buffer(uintptr_t thread, jobject object, uint64_t bytes) const;

    const HotSpotThreads& threads_;
    uintptr_t top_at_, end_at_;
    bool knows_buffer_;
};

}  // namespace perfgap::jvm
