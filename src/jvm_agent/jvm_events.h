#pragma once

#include <jvmti.h>

#include "jvm_agent/collections.h"
#include "jvm_agent/event_stacks.h"
#include "jvm_agent/hotspot/heap_sampler.h"
#include "jvm_agent/hotspot/off_heap.h"
#include "jvm_agent/hotspot/virtual_switches.h"
#include "jvm_agent/jvm_runtime.h"
#include "jvm_agent/lock_blockers.h"
#include "jvm_agent/waits/jvm_waits.h"
#include "sampler/objects/chances.h"
#include "sampler/recorder.h"

namespace perfgap::jvm {

// The events other than `cpu`, through a JVMTI environment of their own. There is one in a process, and it is never
// destroyed.
class JvmEvents final : public sampler::EventSource {
public:
    JvmEvents(JavaVM& vm, JvmRuntime& runtime) : vm_(vm), runtime_(runtime) {}

    // For each recording that wants such events. They flow from `on_initialised`. `is_timed` says that the JVM
    // will be timed while the recording is paused.
    void prepare(sampler::Recorder& recorder, const recording::EventSettings& settings, int64_t interval_ns,
                 bool is_timed);
    // `before_program` says that the program has started no thread yet.
    void on_initialised(JNIEnv& jni, bool before_program);
    // These three run on the thread they concern, the first on the one that starts another.
    uint64_t on_thread_create();
    void on_thread_start(JNIEnv& jni, jthread thread, uint64_t word_of_creator);
    void on_thread_end();
    // Before the JVM starts, if `live` is wanted.
    static void watch_direct_memory();
    // Once the queue is open, on a thread that is about to allocate.
    void use_up_allocation_buffer(JNIEnv& jni);

    void report(recording::Writer& writer) override;
    void set_headway(double share) override;
    bool follows_objects() const override { return flowing_ && settings_.has(sampler::Event::live); }
    bool gives_malloc() const override { return settings_.has(sampler::Event::malloc); }
    std::vector<sampler::Collection> take_collections() override;
    bool collects_for_any_thread() const override { return true; }
    void collect_whole_heap() override;
    bool follows_waits() const override { return waits_ != nullptr; }
    void cut_waits() override;
    std::optional<sampler::WaitKind> kind_of_wait(const sampler::RawSample& sample,
                                                  std::span<const sampler::RawFrame> frames) override;
    bool samples_threads() const override { return flowing_ && !follows_waits(); }
    void sample_threads(const ThreadVisitor& visit) override;
    bool pauses_all_to_sample_threads() const override { return runtime_.jdk_release() < 16; }
    void rest() override;
    std::optional<uintptr_t> find(uintptr_t handle) override;
    void release(uintptr_t handle) override;

private:
    static jvmtiEventCallbacks callbacks();
    void set_up();
    void leave_out_for_openj9(const OpenJ9& openj9, bool is_timed);
    void leave_out(uint32_t events, const std::string& why);
    void prepare_allocation();
    void require(uint32_t events, const jvmtiCapabilities& capabilities, const std::string& otherwise);
    void begin_following_objects();
    void begin_following_off_heap();
    void on_end_of_program();
    void begin_following_waits(JNIEnv& jni, bool before_program);
    bool can_follow_all_waits() const;
    void switch_waits(bool on);
    void follow_collections(jvmtiEventMode mode);
    void switch_sampling(bool on);

    void on_allocation(JNIEnv& jni, jobject object, jclass type, uint64_t bytes);
    void on_class_defined(JNIEnv& jni, jclass defined, uint64_t file_bytes);
    void store_wait(int64_t since);
    int64_t stored_wait();
    void on_lock_wanted();
    void on_lock_taken(JNIEnv& jni, jobject lock);
    void on_park_begins();
    void on_park_ended(JNIEnv& jni, int64_t since);
    void on_unmount(JNIEnv& jni, jthread thread);
    void on_mount(JNIEnv& jni, jthread thread);
    void take_wait(const sampler::RawSample& wait, jclass type);
    void on_wait_ended(sampler::Event event, JNIEnv& jni, jclass lock, int64_t since);
    void on_throw(JNIEnv& jni, jobject exception);
    void take_sample(sampler::Event event, uint64_t amount, double chance, JNIEnv& jni, jclass type,
                     jobject followed = nullptr);

    static constexpr size_t longest_type_name = 1024;
    static inline JvmEvents* the_events = nullptr;

    JavaVM& vm_;
    JvmRuntime& runtime_;
    sampler::Recorder* recorder_ = nullptr;
    jvmtiEnv* jvmti_ = nullptr;
    std::optional<EventStacks> stacks_;
    std::optional<HeapSampler> hotspot_sampler_;
    AllocationSampler* heap_sampler_ = nullptr;
    Collections collections_;
    std::atomic<OffHeap*> off_heap_ = nullptr;  // never destroyed, because threads may still be within its hooks
    LockBlockers blockers_;
    VirtualSwitches virtual_switches_;
    // Null unless `wall` is given as waits. It is never destroyed, because threads may still be within its hooks.
    std::atomic<JvmWaits*> waits_ = nullptr;
    std::atomic<bool> sees_switches_ = false;  // of virtual threads
    sampler::Random random_{static_cast<uint64_t>(sampler::now())};
    sampler::RateLimit lock_limit_{100}, throw_limit_{100}, class_limit_{300};

    // These change only while no events flow.
    recording::EventSettings settings_{.events = 0};  // without the events that this JVM refused
    int64_t interval_ = 0;
    std::atomic<bool> flowing_ = false;  // publishes those above and below
    std::atomic<int64_t> began_ = 0;
    std::vector<std::string> unwritten_problems_;
    bool reported_ = false, warned_of_stacks_ = false, sampling_ = false, hooks_exceptions_ = false;
    bool collects_at_exit_ = false;
    JNIEnv* writers_jni_ = nullptr;
};

}  // namespace perfgap::jvm
