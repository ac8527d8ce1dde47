#include "jvm_agent/jvm_runtime.h"

#include <algorithm>
#include <utility>

#include "jvm_agent/jvmti_buffer.h"
#include "jvm_agent/pause_watch.h"
#include "sampler/host/signals.h"
#include "sampler/system.h"
#include "sampler/timers/cpu_sampler.h"

namespace perfgap::jvm {

using sampler::FrameKind;
using sampler::ThreadRole;

namespace {

std::atomic<pid_t> agent_tid = 0;

jthreadGroup system_thread_group(jvmtiEnv& jvmti, JNIEnv& jni) {
    jint count = 0;
    JvmtiBuffer<jthreadGroup> groups(jvmti);
    const bool found = jvmti.GetTopThreadGroups(&count, groups.out()) == JVMTI_ERROR_NONE && count > 0;
    return found ? jni.NewGlobalRef(groups.get()[0]) : nullptr;
}

// JVMTI's version has followed the JDK's since 9.
int release_of(jvmtiEnv& jvmti) {
    jint version = 0;
    jvmti.GetVersionNumber(&version);
    return std::max((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR, 8);
}

}  // namespace

JvmRuntime::JvmRuntime(JavaVM& vm, jvmtiEnv& jvmti, void* library, bool late, std::unique_ptr<OpenJ9> openj9)
    : vm_(vm),
      jvmti_(jvmti),
      library_(library),
      late_(late),
      jdk_release_(release_of(jvmti)),
      openj9_(std::move(openj9)),
      structs_(library),
      perf_counters_(structs_),
      threads_(structs_),
      thread_names_(jvmti),
      code_cache_(structs_),
      code_map_(structs_, code_cache_, jdk_release_),
      frame_reader_(structs_, code_cache_, jdk_release_),
      stacks_(library, code_cache_, frame_reader_) {}

void JvmRuntime::prepare(Needs needs) {
    needs_ = needs;
    if (needs == Needs::nothing) return;
    thread_names_.begin(!late_ && !initialised_);
    // Apart, because a call adds all or none, and OpenJ9 may have dropped its line numbers.
    const jvmtiCapabilities lines{.can_get_line_numbers = 1}, code{.can_generate_compiled_method_load_events = 1};
    jvmti_.AddCapabilities(&lines);
    if (needs == Needs::cpu_stacks) jvmti_.AddCapabilities(&code);
    set_events(JVMTI_ENABLE);
}

void JvmRuntime::set_events(jvmtiEventMode mode) {
    jvmti_.SetEventNotificationMode(mode, JVMTI_EVENT_DYNAMIC_CODE_GENERATED, nullptr);
    if (needs_ < Needs::method_ids) return;
    for (const jvmtiEvent event : {JVMTI_EVENT_CLASS_LOAD, JVMTI_EVENT_CLASS_PREPARE}) {
        if (!openj9_) jvmti_.SetEventNotificationMode(mode, event, nullptr);
    }
    if (needs_ == Needs::cpu_stacks && (mode == JVMTI_DISABLE || !code_map_.can_scan())) set_code_events(mode);
}

void JvmRuntime::set_code_events(jvmtiEventMode mode) {
    for (const jvmtiEvent event : {JVMTI_EVENT_COMPILED_METHOD_LOAD, JVMTI_EVENT_COMPILED_METHOD_UNLOAD}) {
        jvmti_.SetEventNotificationMode(mode, event, nullptr);
    }
}

void JvmRuntime::follow_compilations() {
    const volatile int64_t* compilations = perf_counters_.find("sun.ci.totalCompiles");
    if (code_map_.can_scan() && compilations != nullptr && sampler::faults_are_guarded() &&
        !code_cache_.heaps().empty() && ask_for_collection_events(jvmti_)) {
        // The event would do the same: have the compilers note which inlined method each instruction belongs to.
        raised_flag_ = find_switch_at_default(structs_, "DebugNonSafepoints");
        if (raised_flag_ != nullptr && std::exchange(*raised_flag_, true)) raised_flag_ = nullptr;
        return code_map_.begin_scanning(*compilations);
    }
    set_code_events(JVMTI_ENABLE);
    // Even an agent that the JVM starts with is not told of the first compilations.
    jvmti_.GenerateEvents(JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

void JvmRuntime::on_initialised(JNIEnv& jni, jthread thread) {
    unwritten_identity_ = read_identity(jvmti_, openj9_ ? OpenJ9::jdk_interface() : library_, structs_);
    if (openj9_) openj9_->settings.describe(*unwritten_identity_);
    if (needs_ != Needs::nothing && !std::exchange(guards_, true)) {
        // With -Xcheck:jni the JVM would complain of the handler on the program's output.
        // OpenJ9 takes its own faults on the Java stack, which has no room for a sample on top of one.
        if (!is_on(unwritten_identity_->flags, "CheckJNICalls"))
            sampler::guard_against_faults(openj9_ ? sampler::sampling_signals() : sigset_t{});
        system_group_ = system_thread_group(jvmti_, jni);
        if (const auto method = KnownMethod::find(jvmti_, jni, structs_, code_cache_))
            frame_reader_.check_against(jvmti_, *method);
    }
    if (needs_ >= Needs::method_ids && openj9_) openj9_->stacks.begin();
    if (needs_ >= Needs::method_ids && !openj9_) make_method_ids_of_loaded_classes(jvmti_, jni);
    if (late_ || initialised_) jvmti_.GenerateEvents(JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    if (needs_ == Needs::cpu_stacks) follow_compilations();
    if (!initialised_ && openj9_) openj9_->counters.on_thread_start(jni);
    if (!initialised_ && openj9_) openj9_->memory.begin(late_);
    if (!initialised_ && !openj9_) threads_.initialise(jvmti_, jni, thread);
    if (!initialised_ && !openj9_)
        memory_.emplace(jvmti_, library_, perf_counters_, collector_name(unwritten_identity_->flags), late_);
    if (needs_ != Needs::nothing)
        thread_names_.adopt_threads(jni, [&](jthread other) { return threads_.tid_of(jni, other); });
    initialised_ = true;
}

void JvmRuntime::rest() {
    thread_names_.end(attached_jni());
    set_events(JVMTI_DISABLE);
    if (raised_flag_ != nullptr) *std::exchange(raised_flag_, nullptr) = false;
    needs_ = Needs::nothing;
    code_map_.clear();
    if (openj9_) openj9_->code.forget();
}

void JvmRuntime::on_method_compiled(uintptr_t address, uint32_t size, jmethodID method, const void* details) {
    // Only during this event is the method's class sure to be loaded. GenerateEvents forbids the use of JNI in it.
    if (!openj9_) return code_map_.add_method(address, size, describe_method(jvmti_, nullptr, method, -1));
    if (!reads_openj9()) return;
    if (const auto part = openj9_->code.on_reported(address, size, reinterpret_cast<uintptr_t>(details)))
        code_map_.add_method(part->code, reinterpret_cast<jmethodID>(part->method));
}

void JvmRuntime::on_code_removed(uintptr_t address) {
    if (!openj9_ || openj9_->code.on_removed(address)) code_map_.remove(address);
}

void JvmRuntime::on_java_thread_start(JNIEnv& jni, jthread thread) {
    thread_names_.on_thread_start(jni, thread);
    return openj9_ ? openj9_->counters.on_thread_start(jni) : threads_.on_java_thread_start();
}

void JvmRuntime::on_java_thread_end(JNIEnv& jni, jthread thread) {
    thread_names_.on_thread_end(jni, thread);
    return openj9_ ? openj9_->counters.on_thread_end(jni) : threads_.on_java_thread_end();
}

void JvmRuntime::adopt_frames(std::span<sampler::RawFrame> frames) const {
    if (reads_openj9()) openj9_->methods.replace_ids(frames);
    // Without a way to check an id, it could not be named safely once its class may have gone.
    if (openj9_ && !reads_openj9()) std::ranges::fill(frames, sampler::RawFrame{unknown_java_frames, FrameKind::java});
}

uint64_t JvmRuntime::methods_unloaded() {
    return reads_openj9() && attached_jni() != nullptr ? openj9_->methods.classes_unloaded() : 0;
}

bool JvmRuntime::has_java_frames() const {
    return openj9_ ? openj9_->stacks.can_walk_java() : stacks_.can_walk_java() && threads_.are_known();
}

void JvmRuntime::before_exit() {
    if (needs_ != Needs::cpu_stacks) return;
    // A late agent has missed the code that was freed before it came, so its count would never catch up.
    const volatile int64_t* compilations = late_ ? nullptr : perf_counters_.find("sun.ci.totalCompiles");
    code_map_.before_exit(compilations != nullptr ? *compilations : 0);
}

void JvmRuntime::on_stub_generated(uintptr_t address, uint32_t size, std::string_view name) {
    if (name == "Interpreter") code_cache_.on_interpreter_generated(address, size);
    code_map_.add_stub(address, size, name);
}

std::optional<sampler::LoadedLibrary> JvmRuntime::thread_library() const {
    return openj9_ ? OpenJ9::thread_library(library_) : sampler::library_at(address_in_library());
}

bool JvmRuntime::is_agent_thread(pid_t tid) { return tid == agent_tid; }

bool JvmRuntime::would_wait_for_agent_thread() const { return !openj9_ && agent_tid != 0; }

void JvmRuntime::leave() { vm_.DetachCurrentThread(); }

JavaThread JvmRuntime::current_thread() const {
    const uintptr_t thread = threads_.current();
    return {threads_.jni_of(thread), thread};
}

std::string_view JvmRuntime::thread_name(const sampler::RawSample& sample) {
    return sample.virtual_thread != 0 ? "(virtual threads)" : thread_names_.name_in(sample);
}

uint64_t JvmRuntime::current_virtual_thread(pid_t tid) {
    const Waiter* carrier = waiters_.find(tid);
    return carrier != nullptr ? carrier->mounted.load() : 0;
}

sampler::Walk JvmRuntime::walk_stack(const ucontext_t& context, sampler::StackBounds stack,
                                     std::span<sampler::RawFrame, sampler::max_stack_frames> out) {
    if (openj9_) return openj9_->stacks.walk(context, stack, out);
    const JavaThread thread = current_thread();
    const sampler::Walk walk =
        stacks_.walk(thread, context, stack.high != 0 ? stack : threads_.stack_of(thread.hotspot), out);
    sampler::RawFrame& root = out[walk.frames - 1];
    if (!initialised_ && root.position == unknown_java_frames) root.position = starting_jvm;
    return walk;
}

ThreadRole JvmRuntime::role_of_current_thread(std::string_view name) {
    if (const auto role = role_by_name(name)) return *role;
    // Each collector names its threads differently, but all others that run no Java are known by name.
    const JavaThread thread = current_thread();
    if (thread.hotspot == 0 || threads_.is_plain(thread.hotspot)) return ThreadRole::application;
    return thread.jni == nullptr ? ThreadRole::gc : ThreadRole::vm;
}

// JVMTI names methods only for a thread that the JVM knows.
JNIEnv* JvmRuntime::attached_jni() const {
    JNIEnv* jni = nullptr;
    if (!initialised_ || vm_.GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_6) == JNI_OK) return jni;
    agent_tid = sampler::current_tid();
    JavaVMAttachArgs arguments{JNI_VERSION_1_6, const_cast<char*>("perfgap"), system_group_};
    return vm_.AttachCurrentThreadAsDaemon(reinterpret_cast<void**>(&jni), &arguments) == JNI_OK ? jni : nullptr;
}

MethodPlace JvmRuntime::describe(jmethodID method, int32_t bytecode_index) const {
    JNIEnv* jni = method != nullptr ? attached_jni() : nullptr;
    if (jni != nullptr && openj9_)
        return openj9_->methods.describe(jvmti_, *jni, reinterpret_cast<uintptr_t>(method), bytecode_index);
    if (jni != nullptr) return describe_method(jvmti_, jni, method, bytecode_index);
    if (bytecode_index == starting_jvm) return {"[starting JVM]"};
    return {bytecode_index == truncated_frames ? "[truncated]" : "[unknown Java]"};
}

void JvmRuntime::report(recording::Writer& writer) {
    if (needs_ != Needs::nothing) thread_names_.begin_chunk(attached_jni());
    // The compiler threads that started before the agent are not known to it.
    if (const auto cpu = late_ ? std::nullopt : compiler_time_.total()) writer.seconds_counter("compile_cpu", *cpu);
    if (!initialised_) return;
    if (const auto bytes = threads_.allocated_bytes()) writer.counter("allocated", *bytes);
    perf_counters_.report(writer);
    if (openj9_) openj9_->counters.report(writer);
    if (frame_reader_.virtual_threads().need_learning()) frame_reader_.virtual_threads().learn(attached_jni());
    if (unwritten_identity_) {
        write_identity(*unwritten_identity_, writer);
        unwritten_identity_.reset();
        warned_of_stacks_ = {};
    }
    if (needs_ == Needs::cpu_stacks) warn_of_stacks(writer);
    code_map_.report(writer, [&](jmethodID method) { return describe(method, -1); });
}

void JvmRuntime::warn_of_stacks(recording::Writer& writer) {
    std::string_view problem = openj9_ ? "" : stacks_.shortcoming();
    if (!has_java_frames()) {
        problem = openj9_ ? "its samples have no Java frames, which on OpenJ9 need x86-64 and the JVM's own j9ddr.dat"
                          : "its samples have no Java frames, because this JVM is not a HotSpot that perfgap knows";
    }
    if (!problem.empty() && problem != std::exchange(warned_of_stacks_, problem)) writer.warning(problem);
}

// In a launch that is timed, the JVM must not come to know the agent's thread.
std::optional<sampler::RuntimeMemory> JvmRuntime::describe_memory() {
    if (initialised_ && openj9_) return openj9_->memory.describe();
    if (!initialised_ || !memory_) return std::nullopt;
    JNIEnv* jni = needs_ != Needs::nothing ? attached_jni() : nullptr;
    if (jni == nullptr) vm_.GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_6);
    return memory_->describe(jni);
}

uintptr_t JvmRuntime::address_in_library() const {
    return openj9_ ? OpenJ9::address_in_port_library(library_) : reinterpret_cast<uintptr_t>(vm_.functions->GetEnv);
}

uint32_t JvmRuntime::write_frame(const sampler::RawFrame& frame, recording::Writer& writer) {
    if (frame.kind != FrameKind::stub) {
        const MethodPlace place = describe(reinterpret_cast<jmethodID>(frame.address), frame.position);
        return writer.frame({.symbol = place.name, .kind = frame.kind, .tier = frame.tier, .line = place.line});
    }
    if (code_cache_.is_interpreter(frame.address)) {
        return writer.frame({.symbol = "[interpreter]", .kind = FrameKind::interpreted});
    }
    const std::string_view name = code_map_.stub_at(frame.address);
    return writer.frame({.symbol = name.empty() ? "[VM stub]" : name, .kind = FrameKind::stub});
}

}  // namespace perfgap::jvm
