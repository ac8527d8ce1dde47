#pragma once

#include <jvmti.h>

#include <atomic>

#include "jvm_agent/hotspot/perf_counters.h"
#include "sampler/memory/owners.h"

namespace perfgap::jvm {

// What HotSpot knows of its memory. It is read from its tables, so that the JVM need not know the reading thread.
class HotSpotMemory {
public:
    // Once the JVM has started. `late` says that the program may have run since.
    HotSpotMemory(jvmtiEnv& jvmti, void* library, const PerfCounters& counters, std::string_view collector, bool late);

    // Without `jni`, direct buffers are not told from the rest of malloc's memory.
    sampler::RuntimeMemory describe(JNIEnv* jni);

    // The first is called at the end of each collector's pause, and the second when a collection that the agent asked
    // for is over. By then the program has allocated again.
    void on_pause_end() { left_by_pause_ = heap_in_use(); }
    void on_heap_collected() { live_heap_ = collects_in_one_pause_ ? left_by_pause_.exchange(0) : 0; }

private:
    // The bytes in use are the word at `top`, less that at `bottom` if there is one.
    struct Space {
        uintptr_t top = 0, bottom = 0;
    };

    void find_spaces(const VmStructs& structs, uintptr_t heap, std::string_view collector);
    int64_t heap_in_use() const;
    std::vector<sampler::AddressRange> metaspace() const;
    void find_metaspace();
    int64_t direct_buffers(JNIEnv& jni);
    void find_direct_total(JNIEnv& jni);

    jvmtiEnv& jvmti_;
    void* library_;
    const PerfCounters& counters_;
    std::vector<sampler::AddressRange> heap_, own_;
    std::vector<Space> spaces_;
    std::vector<uintptr_t> metaspace_lists_;
    bool collects_in_one_pause_ = false;
    std::atomic<int64_t> left_by_pause_ = 0, live_heap_ = 0;
    jobject bits_name_ = nullptr, direct_total_ = nullptr;
    jfieldID value_field_ = nullptr;
};

}  // namespace perfgap::jvm
