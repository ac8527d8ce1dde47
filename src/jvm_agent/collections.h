#pragma once

#include <jvmti.h>

#include <atomic>
#include <deque>
#include <mutex>

#include "jvm_agent/hotspot/perf_counters.h"
#include "jvm_agent/openj9/pauses.h"
#include "sampler/objects/live_table.h"

namespace perfgap::jvm {

// Works out from the pauses that JVMTI reports which collections have ended, and which objects each could have freed.
//
// Serial, Parallel and G1 move every young object that survives, and the JVM's counters tell their full collections
// and G1's marking cycles from the other pauses. With any other collector a pause says nothing. There an empty array
// is allocated after each and held only weakly: once it is gone, a cycle that began after it has been completed.
// OpenJ9 moves survivors too, and tells what each pause was for.
class Collections {
public:
    // Before the first pause is reported.
    void begin(std::string_view collector, const PerfCounters& counters);
    void begin(const openj9::Pauses& pauses);
    void end(JNIEnv& jni);
    bool misses_full_collections() const { return moves_survivors_ && full_collections_ == nullptr && !openj9_pauses_; }

    // Returns when it is done, or the collector has declined.
    void collect_whole_heap(jvmtiEnv& jvmti);

    // These run within the pause.
    void on_pause_begin();
    void on_pause_end();

    // Where the object of a weak reference lies; 0 if that is unknown or tells nothing.
    uintptr_t address_of(jweak reference) const;

    // These two are for the thread that writes.
    std::vector<sampler::Collection> take(JNIEnv& jni);
    std::optional<uintptr_t> find(JNIEnv& jni, jweak reference) const;

private:
    struct Canary {
        jweak reference;
        int64_t born;
        int64_t next_pause = 0;  // the cycle that frees it cannot have begun earlier
    };

    void start_afresh();
    void on_openj9_pause_end();
    std::vector<sampler::Collection> take_pauses();
    std::vector<sampler::Collection> take_cycles(JNIEnv& jni);

    std::atomic<bool> moves_survivors_ = false, is_forced_ = false;
    std::atomic<uint64_t> pause_edges_ = 0;  // odd within a pause
    uint64_t edges_when_taken_ = 0;
    std::deque<Canary> canaries_;

    std::mutex mutex_;  // for all below; never held across a call into the JVM, which would wait for the pause
    const volatile int64_t *full_collections_ = nullptr, *marking_pauses_ = nullptr;
    const openj9::Pauses* openj9_pauses_ = nullptr;
    int64_t full_seen_ = 0, marking_seen_ = 0, marking_pauses_in_cycle_ = 0;
    int64_t pause_began_ = 0, cycle_began_ = 0;
    std::vector<sampler::Collection> ended_;
};

}  // namespace perfgap::jvm
