#pragma once

#include <jvmti.h>

#include <atomic>
#include <optional>

#include "jvm_agent/code_map.h"
#include "jvm_agent/hotspot/memory.h"
#include "jvm_agent/hotspot/perf_counters.h"
#include "jvm_agent/hotspot/threads.h"
#include "jvm_agent/identity.h"
#include "jvm_agent/java_stacks.h"
#include "jvm_agent/methods.h"
#include "jvm_agent/openj9/openj9.h"
#include "jvm_agent/thread_names.h"
#include "jvm_agent/thread_roles.h"
#include "jvm_agent/waits/waiters.h"

namespace perfgap::jvm {

// A JVM as the sampler sees it. On OpenJ9 the readers of HotSpot find nothing, and `openj9` stands in for them.
class JvmRuntime final : public sampler::RuntimeAdapter {
public:
    // `library` is a handle from dlopen. `late` says that the JVM was running before the agent was loaded.
    JvmRuntime(JavaVM& vm, jvmtiEnv& jvmti, void* library, bool late, std::unique_ptr<OpenJ9> openj9);

    // What a recording needs of the JVM, besides its identity and counters.
    enum class Needs { nothing, method_names, method_ids, cpu_stacks };

    // Both are called for each recording, the second on a thread of the JVM.
    void prepare(Needs needs);
    void on_initialised(JNIEnv& jni, jthread thread);
    void on_method_compiled(uintptr_t address, uint32_t size, jmethodID method, const void* details);
    void on_stub_generated(uintptr_t address, uint32_t size, std::string_view name);
    void on_code_removed(uintptr_t address);
    void on_pause_begin() { code_map_.on_pause_begin(); }
    void on_java_thread_start(JNIEnv& jni, jthread thread);
    void on_java_thread_end(JNIEnv& jni, jthread thread);
    void before_exit();

    HotSpotThreads& threads() { return threads_; }
    // Null on another JVM, and while this one is starting.
    HotSpotMemory* memory() { return initialised_ && memory_ ? &*memory_ : nullptr; }
    Waiters& waiters() { return waiters_; }
    CompilerTime& compiler_time() { return compiler_time_; }

    // Null on another JVM.
    OpenJ9* openj9() const { return openj9_.get(); }
    // Makes frames from JVMTI fit for `write_frame`.
    void adopt_frames(std::span<sampler::RawFrame> frames) const;

    const VmStructs& structs() const { return structs_; }
    const CodeCache& code_cache() const { return code_cache_; }
    const FrameReader& frame_reader() const { return frame_reader_; }
    int jdk_release() const { return jdk_release_; }
    const PerfCounters& perf_counters() const { return perf_counters_; }

    // The one that starts and parks the JVM's threads.
    std::optional<sampler::LoadedLibrary> thread_library() const;
    // The JVM's own record of the calling thread, or 0.
    uintptr_t current_record() const { return openj9_ ? openj9_->vm.current_thread() : threads_.current(); }

    // True of the thread that writes the recording.
    static bool is_agent_thread(pid_t tid);
    // As it exits, HotSpot waits 300 ms for any thread that it knows and that is in native code.
    bool would_wait_for_agent_thread() const;
    // For that thread. Null while the JVM is starting.
    JNIEnv* attached_jni() const;
    MethodPlace describe(jmethodID method, int32_t bytecode_index) const;

    sampler::Walk walk_stack(const ucontext_t& context, sampler::StackBounds stack,
                             std::span<sampler::RawFrame, sampler::max_stack_frames> out) override;
    sampler::ThreadRole role_of_current_thread(std::string_view name) override;
    uint64_t current_virtual_thread(pid_t tid) override;
    void report(recording::Writer& writer) override;
    uint32_t write_frame(const sampler::RawFrame& frame, recording::Writer& writer) override;
    std::optional<sampler::RuntimeMemory> describe_memory() override;
    uintptr_t address_in_library() const override;
    uint64_t methods_unloaded() override;
    std::string_view thread_name(const sampler::RawSample& sample) override;
    int64_t look_around() override { return code_map_.scan_if_due(); }
    void rest() override;
    void leave() override;

private:
    bool reads_openj9() const { return openj9_ != nullptr && openj9_->is_known(); }
    bool has_java_frames() const;
    void warn_of_stacks(recording::Writer& writer);
    JavaThread current_thread() const;
    void set_events(jvmtiEventMode mode);
    void set_code_events(jvmtiEventMode mode);
    void follow_compilations();

    JavaVM& vm_;
    jvmtiEnv& jvmti_;
    void* library_;
    const bool late_;
    const int jdk_release_;
    const std::unique_ptr<OpenJ9> openj9_;
    Needs needs_ = Needs::nothing;
    bool guards_ = false;
    std::string_view warned_of_stacks_;
    bool* raised_flag_ = nullptr;  // until the recording ends
    VmStructs structs_;
    PerfCounters perf_counters_;
    HotSpotThreads threads_;
    Waiters waiters_;
    ThreadNames thread_names_;
    CompilerTime compiler_time_;
    CodeCache code_cache_;
    CodeMap code_map_;
    FrameReader frame_reader_;
    JavaStacks stacks_;

    std::atomic<bool> initialised_ = false;  // publishes those below
    jthreadGroup system_group_ = nullptr;    // for the agent's thread, so that programs that count their own miss it
    std::optional<Identity> unwritten_identity_;
    std::optional<HotSpotMemory> memory_;
};

}  // namespace perfgap::jvm
