#include "jvm_agent/park_hook.h"

#include <atomic>

#include "jvm_agent/jvmti_buffer.h"
#include "jvm_agent/methods.h"
#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

using Park = void (*)(JNIEnv*, jobject, jboolean, jlong);

struct ParkHook {
    jvmtiEnv* jvmti = nullptr;
    LockWaitHandler handler = nullptr;
    Park original = nullptr;
    std::atomic<jfieldID> blocker_field = nullptr;  // null while no waits are wanted
} park_hook;

// Threads also park on conditions, queues and futures, which is idleness and no contention.
bool is_lock_class(std::string_view name) {
    return name.starts_with("java.util.concurrent.locks.Reentrant") || name == "java.util.concurrent.locks.StampedLock";
}

void timed_park(JNIEnv* jni, jobject unsafe, jboolean is_absolute, jlong time) {
    const int64_t since = sampler::now();
    park_hook.original(jni, unsafe, is_absolute, time);
    jfieldID field = park_hook.blocker_field;
    jthread thread = nullptr;
    if (field == nullptr || jni->ExceptionCheck() || park_hook.jvmti->GetCurrentThread(&thread) != JVMTI_ERROR_NONE)
        return;
    jobject blocker = thread != nullptr ? jni->GetObjectField(thread, field) : nullptr;
    jclass type = blocker != nullptr ? jni->GetObjectClass(blocker) : nullptr;
    if (type != nullptr && is_lock_class(name_of_class(*park_hook.jvmti, type))) park_hook.handler(*jni, type, since);
}

void bind_park(jvmtiEnv* jvmti, JNIEnv*, jthread, jmethodID method, void* address, void** new_address) {
    JvmtiBuffer<char> name(*jvmti), signature(*jvmti);
    jclass holder = nullptr;
    if (jvmti->GetMethodName(method, name.out(), signature.out(), nullptr) != JVMTI_ERROR_NONE ||
        std::string_view(name.get()) != "park" || std::string_view(signature.get()) != "(ZJ)V" ||
        jvmti->GetMethodDeclaringClass(method, &holder) != JVMTI_ERROR_NONE ||
        name_of_class(*jvmti, holder) != "jdk.internal.misc.Unsafe") {
        return;
    }
    park_hook.original = reinterpret_cast<Park>(address);
    *new_address = reinterpret_cast<void*>(timed_park);
}

}  // namespace

jvmtiEventNativeMethodBind prepare_park_hook(jvmtiEnv& jvmti, LockWaitHandler handler) {
    // Unsafe is bound so early that methods have no names yet without the second.
    const jvmtiCapabilities capabilities{.can_generate_native_method_bind_events = 1, .can_generate_early_vmstart = 1};
    if (jvmti.AddCapabilities(&capabilities) != JVMTI_ERROR_NONE) return nullptr;
    park_hook.jvmti = &jvmti;
    park_hook.handler = handler;
    jvmti.SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_NATIVE_METHOD_BIND, nullptr);
    return bind_park;
}

bool start_park_hook(JNIEnv& jni) {
    if (park_hook.jvmti == nullptr) return false;
    park_hook.jvmti->SetEventNotificationMode(JVMTI_DISABLE, JVMTI_EVENT_NATIVE_METHOD_BIND, nullptr);
    jclass thread_class = park_hook.original != nullptr ? jni.FindClass("java/lang/Thread") : nullptr;
    if (thread_class != nullptr)
        park_hook.blocker_field = jni.GetFieldID(thread_class, "parkBlocker", "Ljava/lang/Object;");
    jni.ExceptionClear();
    return park_hook.blocker_field != nullptr;
}

void stop_park_hook() { park_hook.blocker_field = nullptr; }

}  // namespace perfgap::jvm
