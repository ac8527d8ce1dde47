// The agent's entry points, and the JVMTI events that it listens to.

#include <dlfcn.h>
#include <jvmti.h>

#include <utility>

#include "jvm_agent/code_sources.h"
#include "jvm_agent/counting/call_counter.h"
#include "jvm_agent/hotspot/isolation.h"
#include "jvm_agent/hotspot/switch_reports.h"
#include "jvm_agent/hotspot/uncaught.h"
#include "jvm_agent/jvm_events.h"
#include "jvm_agent/launcher.h"
#include "jvm_agent/native_hooks.h"
#include "jvm_agent/pause_watch.h"
#include "jvm_agent/waits/blocking_calls.h"
#include "sampler/host/runtime_calls.h"
#include "sampler/host/thread_hooks.h"
#include "sampler/output/process_facts.h"
#include "sampler/recorder.h"

namespace perfgap::jvm {
namespace {

// Never destroyed: threads and signals still arrive while the process exits.
jvmtiEnv* main_jvmti = nullptr;
JvmRuntime* runtime = nullptr;
JvmEvents* events = nullptr;
sampler::Recorder* recorder = nullptr;
bool only_counts = false;  // the JVM was started with the agent and without sampling

// How the agent came into the JVM.
enum class Arrival { with_jvm, before_program, attached };

void on_native_thread_begin() {
    runtime->compiler_time().on_thread_begin();
    if (sampler::CpuSampler* cpu = recorder->cpu_sampler()) cpu->add_current_thread();
}

void on_native_thread_end() {
    if (sampler::CpuSampler* cpu = recorder->cpu_sampler()) cpu->remove_current_thread();
    runtime->compiler_time().on_thread_end();
}

// On the JVM's main thread.
void before_program(JNIEnv& jni) {
    watch_for_uncaught(*main_jvmti, jni, runtime->structs(), runtime->code_cache());
    events->use_up_allocation_buffer(jni);
}

jvmtiEventCallbacks callbacks() {
    jvmtiEventCallbacks on{};
    // Before any Java agent runs.
    on.VMStart = [](jvmtiEnv*, JNIEnv*) { follow_code_sources(); };
    on.VMInit = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
        runtime->on_initialised(*jni, thread);
        watch_pauses(*runtime, *main_jvmti, *recorder);
        events->on_initialised(*jni, true);
        before_program(*jni);
        begin_counting(*jni, runtime->jdk_release());
    };
    on.VMDeath = [](jvmtiEnv*, JNIEnv*) {
        note_open_jars();
        runtime->before_exit();
        recorder->finish();
        report_blocking_calls(nullptr);  // OpenJ9 goes on to free the records of its threads
        if (runtime->would_wait_for_agent_thread()) recorder->dismiss_thread();
    };
    on.ThreadStart = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
        if (JvmRuntime::is_agent_thread(sampler::current_tid())) return;
        sampler::hook_current_thread();  // it may have been started by a native library
        runtime->on_java_thread_start(*jni, thread);
        events->on_thread_start(*jni, thread, sampler::take_word_of_creator());
    };
    on.ThreadEnd = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
        if (JvmRuntime::is_agent_thread(sampler::current_tid())) return;
        events->on_thread_end();
        runtime->on_java_thread_end(*jni, thread);
    };
    on.GarbageCollectionStart = [](jvmtiEnv*) {
        if (OpenJ9* openj9 = runtime->openj9()) openj9->counters.on_pause_begin();
        on_collection_begin();
        runtime->on_pause_begin();
    };
    on.GarbageCollectionFinish = [](jvmtiEnv*) {
        if (OpenJ9* openj9 = runtime->openj9()) openj9->counters.on_pause_end();
        on_collection_end();
    };
    on.ClassLoad = [](jvmtiEnv*, JNIEnv*, jthread, jclass) {};  // AsyncGetCallTrace works only while this is enabled
    on.ClassPrepare = [](jvmtiEnv* jvmti, JNIEnv*, jthread, jclass loaded) { make_method_ids(*jvmti, loaded); };
    // While this is enabled, the compilers also record which inlined method each instruction belongs to.
    on.CompiledMethodLoad = [](jvmtiEnv*, jmethodID method, jint size, const void* address, jint,
                               const jvmtiAddrLocationMap*, const void* details) {
        runtime->on_method_compiled(reinterpret_cast<uintptr_t>(address), size, method, details);
    };
    on.CompiledMethodUnload = [](jvmtiEnv*, jmethodID, const void* address) {
        runtime->on_code_removed(reinterpret_cast<uintptr_t>(address));
    };
    on.DynamicCodeGenerated = [](jvmtiEnv*, const char* name, const void* address, jint size) {
        runtime->on_stub_generated(reinterpret_cast<uintptr_t>(address), size, name != nullptr ? name : "");
    };
    return on;
}

void* library_holding(const void* address) {
    Dl_info info{};
    return dladdr(address, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

const void* address_in(const JavaVM& vm) { return reinterpret_cast<const void*>(vm.functions->GetEnv); }

std::optional<sampler::LoadedLibrary> library_of(const JavaVM& vm) {
    return sampler::library_at(reinterpret_cast<uintptr_t>(address_in(vm)));
}

// HotSpot takes commands before its live phase, in which alone it gives JVMTI to an agent that comes late.
jint get_jvmti_once_live(JavaVM& vm, jvmtiEnv*& jvmti) {
    const int64_t deadline = sampler::now() + 20'000'000'000;
    while (true) {
        const jint result = vm.GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0);
        if (result != JNI_EDETACHED || sampler::now() > deadline) return result;
        usleep(10'000);
    }
}

bool set_up(JavaVM& vm, bool late) {
    void* library = library_holding(address_in(vm));
    const jint result =
        only_counts ? get_jvmti_without_switch_reports(vm, library, main_jvmti) : get_jvmti_once_live(vm, main_jvmti);
    if (result != JNI_OK) {
        sampler::complain("this JVM is still starting, or offers no JVMTI; the program goes on without recording");
        return false;
    }
    const auto jvm = library_of(vm);
    if (jvm) note_configured_code(*main_jvmti, *jvm);
    runtime = new JvmRuntime(vm, *main_jvmti, library, late, jvm ? OpenJ9::find(*main_jvmti, *jvm, late) : nullptr);
    events = new JvmEvents(vm, *runtime);
    recorder = new sampler::Recorder(*runtime, *events);
    return true;
}

// These stay for good: the `allocated` counter and the list of threads must not miss an end.
void follow_threads(bool late) {
    const jvmtiEventCallbacks on = callbacks();
    main_jvmti->SetEventCallbacks(&on, sizeof on);
    // A late agent would get them too, in mid-recording, if it came while another agent is handling its own.
    for (const jvmtiEvent event : {JVMTI_EVENT_VM_START, JVMTI_EVENT_VM_INIT}) {
        if (!late) main_jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
    }
    for (const jvmtiEvent event : {JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_START, JVMTI_EVENT_THREAD_END}) {
        main_jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
    }
    const bool is_openj9 = runtime->openj9() != nullptr;
    if (is_openj9) ask_for_collection_events(*main_jvmti);  // it keeps no totals of its pauses
    if (is_openj9) runtime->compiler_time().adopt_threads();
    if (const auto jvm = runtime->thread_library()) sampler::make_keys_safe(*jvm);
    sampler::hook_threads({.on_begin = on_native_thread_begin, .on_end = on_native_thread_end, .on_create = [] {
                               return events->on_thread_create();
                           }});
    sampler::hook_current_thread();
}

void catch_up_with_running_jvm(JavaVM& vm, Arrival arrival) {
    JNIEnv* jni = nullptr;
    jthread thread = nullptr;
    if (vm.GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_6) != JNI_OK || jni->PushLocalFrame(64) != JNI_OK)
        return;
    main_jvmti->GetCurrentThread(&thread);
    runtime->on_initialised(*jni, thread);
    watch_pauses(*runtime, *main_jvmti, *recorder);
    events->on_initialised(*jni, arrival == Arrival::before_program);
    if (arrival == Arrival::before_program) {
        follow_code_sources();
        before_program(*jni);
    }
    jni->PopLocalFrame(nullptr);
}

recording::AttachResult start(JavaVM& vm, std::string_view option, Arrival arrival) {
    using enum recording::AttachResult;
    const bool late = arrival != Arrival::with_jvm;
    if (recorder != nullptr && recorder->is_recording()) return busy;
    if (option.empty()) {
        sampler::complain("the agent was given no recording; start the program with `perfgap record`");
        return bad_file;
    }
    auto file = sampler::OutputFile::open(recording::unescape_path(option));
    if (!file) return bad_file;
    const bool first = recorder == nullptr;
    if (std::exchange(only_counts,
                      first && arrival != Arrival::attached && file->header().mode == recording::Mode::off)) {
        void* unused = nullptr;
        vm.GetEnv(&unused, JVMTI_VERSION_1_0);  // turns on what get_jvmti_without_switch_reports left off
    }
    if (first && !set_up(vm, late)) {
        file->close();
        return unsupported;
    }

    const recording::Suspects suspects = file->read_suspects();
    if (!late) keep_out_of_line(runtime->structs(), suspects.isolated);
    sampler::CallCounts* calls = prepare_counting(suspects.counted);
    // A class archive that is being written must not get classes that count.
    if (calls != nullptr && late) calls->give_up_all();
    const recording::EventSettings settings = file->settings();
    const auto interval = static_cast<int64_t>(file->header().interval_ns);
    const bool is_timed = file->header().mode == recording::Mode::paused;
    sampler::ProcessFacts::get().rewind();
    recorder->open(std::move(*file), arrival == Arrival::attached, calls);
    if (first) follow_threads(late);
    if (recorder->takes_samples()) {
        using Needs = JvmRuntime::Needs;
        // Where a thread starts another, its stack must be read without JVMTI.
        const Needs of_events = settings.has(recording::Event::live) ? Needs::method_ids : Needs::method_names;
        runtime->prepare(settings.samples_by_signal() ? Needs::cpu_stacks : of_events);
        if (settings.has_more_than_cpu()) events->prepare(*recorder, settings, interval, is_timed);
        if (!late && (settings.has(recording::Event::lock) || settings.has(recording::Event::wall))) hook_parks();
        if (!late && settings.has(recording::Event::live)) JvmEvents::watch_direct_memory();
    }
    if (late) catch_up_with_running_jvm(vm, arrival);
    if (arrival == Arrival::before_program && recorder->takes_samples()) {
        recorder->warn(
            "the JVM's own start has no samples, because one that may write a class archive takes no agent before");
        recorder->hurry();  // to find the threads that it has started
    }
    recorder->start();
    return started;
}

// What cannot wait until a JVM that writes a class archive has started.
void before_archive_writer(const void* address_in_jvm, std::string_view option) {
    hook_parks();
    const std::string path = recording::unescape_path(option);
    // If the file cannot be used, `start` says so.
    const auto file = access(path.c_str(), W_OK) == 0 ? sampler::OutputFile::open(path) : std::nullopt;
    if (!file) return;
    if (file->settings().has(recording::Event::live)) JvmEvents::watch_direct_memory();
    keep_out_of_line(VmStructs(library_holding(address_in_jvm)), file->read_suspects().isolated);
    file->close();
}

}  // namespace
}  // namespace perfgap::jvm

// Always succeeds: a recording that cannot be made is no reason to keep the program from running. Build tools hand
// their own options to the JVMs that they start, which then get the agent twice; the second finds it busy.
extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
    perfgap::jvm::restore_option_variables();
    perfgap::jvm::start(*vm, options != nullptr ? options : "", perfgap::jvm::Arrival::with_jvm);
    return JNI_OK;
}

extern "C" JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* /*reserved*/) {
    return static_cast<jint>(
        perfgap::jvm::start(*vm, options != nullptr ? options : "", perfgap::jvm::Arrival::attached));
}

// Called by the loader, in the `java` launcher.
extern "C" JNIEXPORT void perfgap_before_main() {
    using namespace perfgap::jvm;
    hook_launcher({.before_jvm = before_archive_writer, .after_jvm = [](JavaVM& vm, std::string_view option) {
                       start(vm, option, Arrival::before_program);
                   }});
}
