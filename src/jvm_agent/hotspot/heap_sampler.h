#pragma once

#include <jvmti.h>

#include <atomic>

#include "jvm_agent/allocation_sampler.h"
#include "jvm_agent/hotspot/threads.h"
#include "sampler/objects/pace.h"
#include "sampler/random.h"

namespace perfgap::jvm {

// Turns the objects that HotSpot's allocation sampler reports into samples of a known chance.
//
// Before JDK 25 that sampler miscounts. And all releases draw its gaps from a coarse table of logarithms, so that a
// small object right after a sampled one is hardly ever taken. So it is steered as sampler/allocation_points.h
// describes, by setting each thread's countdown. That is a plain number, which only its thread uses and of which any
// value is valid. Its place is not published, so it is only read until it has foretold a series of reports. Until then,
// and for good on a JVM where it never does, the JVM is asked for many more reports than are kept, which keeps its
// error small.
class HeapSampler final : public AllocationSampler {
public:
    HeapSampler(jvmtiEnv& jvmti, const VmStructs& structs, const HotSpotThreads& threads, int jdk_release);

    // Before `begin`.
    void set_pace(const recording::EventSettings& settings);
    void set_headway(double share) { pace_.set_headway(share); }
    void begin(jvmtiEnv& jvmti, uint64_t interval) override;
    void end(jvmtiEnv& jvmti) override;
    double on_report(JNIEnv& jni, jobject object, uint64_t bytes) override;

private:
    void watch_countdown(uintptr_t thread, uint64_t bytes);
    double steer(uintptr_t thread, uint64_t bytes);
    void mark_if_outside_buffer(uintptr_t thread, jobject object, uint64_t bytes) const;

    jvmtiEnv& jvmti_;
    const HotSpotThreads& threads_;
    const int jdk_release_;
    uintptr_t countdown_at_, top_at_, end_at_, kept_rest_at_, next_size_at_;
    bool knows_buffer_;
    uint64_t interval_ = 0, unsteered_interval_ = 0;
    sampler::Pace pace_;
    std::atomic<int> evidence_ = 0;
    std::atomic<bool> steers_ = false;
    sampler::Random random_;
};

}  // namespace perfgap::jvm
