// The agent's entry point, and the JVMTI events that it listens to.

#include <dlfcn.h>
#include <jvmti.h>

#include "jvm_agent/jvm_runtime.h"
#include "jvm_agent/jvmti_buffer.h"
#include "sampler/recorder.h"
#include "sampler/signals.h"
#include "sampler/thread_hooks.h"

namespace perfgap::jvm {
namespace {

// Never destroyed: threads and signals still arrive while the process exits.
JvmRuntime* runtime = nullptr;
sampler::Recorder* recorder = nullptr;

void on_native_thread_begin() {
    runtime->compiler_time().on_thread_begin();
    if (sampler::CpuSampler* cpu = recorder->cpu_sampler()) cpu->add_current_thread();
}

void on_native_thread_end() {
    if (sampler::CpuSampler* cpu = recorder->cpu_sampler()) cpu->remove_current_thread();
    runtime->compiler_time().on_thread_end();
}

// The kernel keeps only 15 bytes of a name, and JDK 8 sets none.
void name_current_thread(jvmtiEnv& jvmti, jthread thread) {
    jvmtiThreadInfo info{};
    if (!recorder->takes_samples() || jvmti.GetThreadInfo(thread, &info) != JVMTI_ERROR_NONE) return;
    const JvmtiBuffer<char> name(jvmti, info.name);
    if (name.get() != nullptr) recorder->cpu_sampler()->name_current_thread(name.get());
}

jvmtiEventCallbacks callbacks() {
    jvmtiEventCallbacks on{};
    on.VMInit = [](jvmtiEnv*, JNIEnv* jni, jthread thread) { runtime->on_initialised(*jni, thread); };
    on.VMDeath = [](jvmtiEnv*, JNIEnv*) { recorder->finish(); };
    on.ThreadStart = [](jvmtiEnv* jvmti, JNIEnv*, jthread thread) {
        if (JvmRuntime::is_agent_thread()) return;
        sampler::hook_current_thread();  // it may have been started by a native library
        runtime->threads().on_java_thread_start();
        name_current_thread(*jvmti, thread);
    };
    on.ThreadEnd = [](jvmtiEnv*, JNIEnv*, jthread) { runtime->threads().on_java_thread_end(); };
    on.ClassLoad = [](jvmtiEnv*, JNIEnv*, jthread, jclass) {};  // AsyncGetCallTrace works only while this is enabled
    on.ClassPrepare = [](jvmtiEnv* jvmti, JNIEnv*, jthread, jclass loaded) { make_method_ids(*jvmti, loaded); };
    // While this is enabled, the compilers also record which inlined method each instruction belongs to.
    on.CompiledMethodLoad = [](jvmtiEnv*, jmethodID method, jint size, const void* address, jint,
                               const jvmtiAddrLocationMap*, const void*) {
        runtime->on_method_compiled(reinterpret_cast<uintptr_t>(address), size, method);
    };
    on.CompiledMethodUnload = [](jvmtiEnv*, jmethodID, const void* address) {
        runtime->on_code_removed(reinterpret_cast<uintptr_t>(address));
    };
    on.DynamicCodeGenerated = [](jvmtiEnv*, const char* name, const void* address, jint size) {
        runtime->on_stub_generated(reinterpret_cast<uintptr_t>(address), size, name != nullptr ? name : "");
    };
    return on;
}

void listen(jvmtiEnv& jvmti) {
    const jvmtiEventCallbacks on = callbacks();
    jvmti.SetEventCallbacks(&on, sizeof on);
    const auto enable = [&](std::initializer_list<jvmtiEvent> events) {
        for (const jvmtiEvent event : events) jvmti.SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
    };
    enable({JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_START, JVMTI_EVENT_THREAD_END});
    if (!recorder->takes_samples()) return;

    jvmtiCapabilities capabilities{};
    capabilities.can_get_line_numbers = 1;
    capabilities.can_generate_compiled_method_load_events = 1;
    jvmti.AddCapabilities(&capabilities);
    enable({JVMTI_EVENT_CLASS_LOAD, JVMTI_EVENT_CLASS_PREPARE, JVMTI_EVENT_COMPILED_METHOD_LOAD,
            JVMTI_EVENT_COMPILED_METHOD_UNLOAD, JVMTI_EVENT_DYNAMIC_CODE_GENERATED});
}

void* library_holding(const void* address) {
    Dl_info info{};
    return dladdr(address, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

void start(JavaVM& vm, std::string_view option) {
    if (option.empty()) {
        sampler::complain("the agent was given no recording; start the program with `perfgap record`");
        return;
    }
    auto file = sampler::OutputFile::open(recording::unescape_path(option));
    if (!file) return;
    jvmtiEnv* jvmti = nullptr;
    if (vm.GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK) {
        sampler::complain("this JVM offers no JVMTI; the program goes on without recording");
        return;
    }
    const void* in_jvm = reinterpret_cast<const void*>(vm.functions->GetEnv);
    runtime = new JvmRuntime(vm, *jvmti, library_holding(in_jvm), file->header().mode != recording::Mode::off);
    recorder = new sampler::Recorder(std::move(*file), *runtime);
    listen(*jvmti);
    if (const auto jvm = sampler::library_at(reinterpret_cast<uintptr_t>(in_jvm))) {
        // If this fails, the sampler still finds each thread, only later.
        sampler::hook_threads(*jvm, {on_native_thread_begin, on_native_thread_end});
        if (recorder->takes_samples()) sampler::keep_trap_handler_from(*jvm);
    }
    sampler::hook_current_thread();
    if (recorder->takes_samples()) recorder->cpu_sampler()->name_current_thread("main");
    recorder->start();
}

}  // namespace
}  // namespace perfgap::jvm

// Always succeeds: a recording that cannot be made is no reason to keep the program from running.
extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
    // Build tools hand their own options to the JVMs that they start, which then get the agent twice.
    if (perfgap::jvm::recorder == nullptr) perfgap::jvm::start(*vm, options != nullptr ? options : "");
    return JNI_OK;
}
