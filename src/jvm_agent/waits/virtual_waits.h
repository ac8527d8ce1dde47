#pragma once

#include <tsl/robin_map.h>

#include "jvm_agent/lock_blockers.h"
#include "jvm_agent/waits/thread_waits.h"

namespace perfgap::jvm {

// The waits of virtual threads that leave their carriers. One that blocks its carrier is left to ThreadWaits.
class VirtualWaits {
public:
    // Once the JVM has initialised.
    VirtualWaits(JNIEnv& jni, JvmRuntime& runtime, const LockBlockers& blockers, sampler::WaitChances& chances,
                 sampler::EventQueue& queue);

    // These run on the thread's carrier. Some give a wait that has ended and is taken; the caller adds the stack and
    // the class.
    void on_unmount(JNIEnv& jni, jthread thread);
    std::optional<sampler::RawSample> on_mount(JNIEnv& jni, jthread thread);
    std::optional<sampler::RawSample> on_monitor_taken(JNIEnv& jni);
    void on_end(JNIEnv& jni, jthread thread);

    // These two are for the thread that writes. The second is for when the JVM's reports begin or have stopped.
    void cut_all(jvmtiEnv& jvmti, JNIEnv& jni);
    void forget_all(JNIEnv& jni);

private:
    struct Absence {
        int64_t since = 0;
        // Only some of very many are kept track of, because each weak reference is work for the collector.
        jweak thread = nullptr;
        double chance_of_thread = 1;
        uint64_t virtual_holder = 0;
        pid_t holder = 0;
        bool is_for_monitor = false, was_cut = false;
    };
    struct Scrambled {
        size_t operator()(uint64_t number) const { return recording::scramble(number); }
    };
    struct Shard {
        std::mutex mutex;  // never held in a call of the JVM
        tsl::robin_map<uint64_t, Absence, Scrambled> absences;
    };

    uint64_t number_of(JNIEnv& jni, jthread thread) const;
    Shard& shard_of(uint64_t number) { return shards_[number % shards_.size()]; }
    void note_holder(JNIEnv& jni, jthread thread, Absence& absence) const;
    std::optional<Absence> take(JNIEnv& jni, uint64_t number, bool even_for_monitor);
    std::optional<sampler::RawSample> end(JNIEnv& jni, Waiter& carrier, bool even_for_monitor);

    JvmRuntime& runtime_;
    const LockBlockers& blockers_;
    sampler::WaitChances& chances_;
    sampler::EventQueue& queue_;
    jfieldID number_field_ = nullptr;
    std::array<Shard, 64> shards_;
    std::atomic<int64_t> absent_ = 0;
};

}  // namespace perfgap::jvm
