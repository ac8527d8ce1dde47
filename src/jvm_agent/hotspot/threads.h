#pragma once

#include <jvmti.h>
#include <pthread.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_set>

#include "jvm_agent/hotspot/vm_structs.h"
#include "sampler/runtime_adapter.h"

namespace perfgap::jvm {

// HotSpot's own objects for its threads, and the bytes that they have allocated.
class HotSpotThreads {
public:
    explicit HotSpotThreads(const VmStructs& structs);

    // Until this has run, on the thread that initialised the JVM, no thread is known.
    void initialise(jvmtiEnv& jvmti, JNIEnv& jni, jthread current);
    bool are_known() const { return key_ >= 0; }

    // The caller's `Thread*`, or 0 if the JVM does not know it. Safe in a signal handler, unlike the JVM's own
    // thread-local variable, whose first use on a thread allocates.
    uintptr_t current() const;

    // Whether it is of the kind that programs start. The JVM's own Java threads are mostly of other kinds.
    bool is_plain(uintptr_t thread) const;

    // Null unless it is a thread that can run Java. Safe in a signal handler, unlike GetEnv.
    JNIEnv* jni_of(uintptr_t thread) const;

    // The kernel's id of a thread that has started and not ended, or 0.
    pid_t tid_of(JNIEnv& jni, jthread thread) const;

    // For threads that started before the agent did. Safe in a signal handler.
    sampler::StackBounds stack_of(uintptr_t thread) const;

    void on_java_thread_start();
    void on_java_thread_end();

    // By all threads, living and dead.
    std::optional<uint64_t> allocated_bytes();
    uint64_t allocated_by(uintptr_t thread) const;

private:
    bool has_ended(uintptr_t thread) const;

    uintptr_t retired_bytes_at_, buffer_start_at_, buffer_top_at_;
    uintptr_t stack_base_at_, stack_size_at_;
    uintptr_t system_thread_at_, tid_at_;
    bool can_count_, knows_stacks_, knows_tids_;
    jfieldID address_field_ = nullptr;
    uintptr_t jni_at_ = 0, plain_thread_class_ = 0;
    const void* jni_functions_ = nullptr;
    std::optional<VmStructs::Field> termination_;
    int32_t not_terminated_ = 0;
    std::atomic<int> key_ = -1;  // publishes those above

    mutable std::mutex mutex_;  // a thread in `living_` cannot end while it is held
    std::unordered_set<uintptr_t> living_;
    uint64_t allocated_by_dead_ = 0;
};

}  // namespace perfgap::jvm
