#include "jvm_agent/program_end.h"

#include <mutex>
#include <span>
#include <utility>

#include "jvm_agent/identity.h"
#include "jvm_agent/jvmti_buffer.h"
#include "jvm_agent/libjava.h"

namespace perfgap::jvm {
namespace {

struct EndWatch {
    void (*before_halt)() = nullptr;
    std::mutex mutex;  // for those below, so that a second way out waits for the first
    void (*on_end)() = nullptr;
    jobject witness = nullptr;  // a thread that keeps the program from ending
} end_watch;

void announce_end() {
    if (const auto on_end = std::exchange(end_watch.on_end, nullptr)) on_end();
}

// A thread is still listed for a while after its ThreadEnd event, which marks it.
bool keeps_program_alive(jvmtiEnv& jvmti, JNIEnv& jni, jthread thread) {
    void* has_ended = nullptr;
    jvmtiThreadInfo info{};
    if (jvmti.GetThreadLocalStorage(thread, &has_ended) != JVMTI_ERROR_NONE || has_ended != nullptr ||
        jvmti.GetThreadInfo(thread, &info) != JVMTI_ERROR_NONE) {
        return false;
    }
    const JvmtiBuffer<char> name(jvmti, info.name);
    jni.DeleteLocalRef(info.thread_group);
    jni.DeleteLocalRef(info.context_class_loader);
    return info.is_daemon == JNI_FALSE &&
           (info.name == nullptr || !std::string_view(info.name).starts_with("DestroyJavaVM"));
}

void look_for_other_threads(jvmtiEnv* jvmti, JNIEnv* jni, jthread ending) {
    const std::lock_guard lock(end_watch.mutex);
    jvmti->SetThreadLocalStorage(nullptr, &end_watch);
    if (end_watch.on_end == nullptr || jni->IsSameObject(ending, end_watch.witness) == JNI_FALSE) return;
    jni->DeleteGlobalRef(std::exchange(end_watch.witness, nullptr));
    jint count = 0;
    JvmtiBuffer<jthread> threads(*jvmti);
    if (jvmti->GetAllThreads(&count, threads.out()) != JVMTI_ERROR_NONE) return;
    jni->EnsureLocalCapacity(count);  // or -Xcheck:jni would warn on the program's output
    for (jthread other : std::span(threads.get(), count)) {
        if (end_watch.witness == nullptr && keeps_program_alive(*jvmti, *jni, other))
            end_watch.witness = jni->NewGlobalRef(other);
        jni->DeleteLocalRef(other);
    }
    if (end_watch.witness == nullptr) announce_end();
}

void before_halt() {
    std::unique_lock lock(end_watch.mutex);
    announce_end();
    lock.unlock();
    end_watch.before_halt();
}

}  // namespace

void watch_for_end_of_program(JavaVM& vm, JNIEnv& jni, void (*on_end)()) {
    end_watch.on_end = on_end;
    wrap_call_of_libjava("JVM_BeforeHalt", before_halt, end_watch.before_halt);
    jvmtiEnv* jvmti = nullptr;
    jthread main_thread = nullptr;
    // A program that embeds the JVM may go on without any thread in it.
    if (vm.GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK ||
        system_property(*jvmti, "sun.java.launcher") != "SUN_STANDARD" ||
        jvmti->GetCurrentThread(&main_thread) != JVMTI_ERROR_NONE) {
        return;
    }
    end_watch.witness = jni.NewGlobalRef(main_thread);
    jvmtiEventCallbacks on{};
    on.ThreadEnd = look_for_other_threads;
    jvmti->SetEventCallbacks(&on, sizeof on);
    jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_THREAD_END, nullptr);
}

}  // namespace perfgap::jvm
