#include "jvm_agent/hotspot/uncaught.h"

#include <algorithm>

#include "jvm_agent/identity.h"
#include "jvm_agent/libjava.h"
#include "jvm_agent/methods.h"
#include "sampler/output/process_facts.h"
#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

constexpr jsize frames_to_default_handler = 12;

struct UncaughtWatch {
    jvmtiEnv* jvmti = nullptr;
    jint (*identity_hash)(JNIEnv*, jobject) = nullptr;
    jclass throwable = nullptr;
    KnownMethod default_handler;
    uintptr_t counters_at = 0;
    bool counts_calls = false;  // not without a compiler
} uncaught_watch;

// The interpreter gives a method its counters when it is first called.
bool default_handler_may_have_run() {
    const uintptr_t method = uncaught_watch.default_handler.address();
    return sampler::load<uintptr_t>(method + uncaught_watch.counters_at) != 0 || !uncaught_watch.counts_calls;
}

// Null after an exception.
jobject call_getter(JNIEnv& jni, jobject object, const char* name, const char* signature) {
    jclass type = object != nullptr ? jni.GetObjectClass(object) : nullptr;
    jmethodID getter = type != nullptr ? jni.GetMethodID(type, name, signature) : nullptr;
    jobject result = getter != nullptr ? jni.CallObjectMethod(object, getter) : nullptr;
    jni.ExceptionClear();
    return result;
}

bool getter_gives(JNIEnv& jni, jobject object, const char* name, std::string_view wanted) {
    auto* text = static_cast<jstring>(call_getter(jni, object, name, "()Ljava/lang/String;"));
    const char* bytes = text != nullptr ? jni.GetStringUTFChars(text, nullptr) : nullptr;
    if (bytes == nullptr) return false;
    const bool is_equal = bytes == wanted;
    jni.ReleaseStringUTFChars(text, bytes);
    return is_equal;
}

// Through Java, because JVMTI does not see virtual threads in a JVM that is only counted.
bool is_printed_by_default_handler(JNIEnv& jni) {
    jobject here = jni.NewObject(uncaught_watch.throwable, jni.GetMethodID(uncaught_watch.throwable, "<init>", "()V"));
    jni.ExceptionClear();
    auto* stack =
        static_cast<jobjectArray>(call_getter(jni, here, "getStackTrace", "()[Ljava/lang/StackTraceElement;"));
    const jsize depth = stack != nullptr ? std::min(jni.GetArrayLength(stack), frames_to_default_handler) : 0;
    bool callee_prints = false;
    for (jsize i = 0; i < depth; ++i) {
        jobject frame = jni.GetObjectArrayElement(stack, i);
        if (callee_prints && getter_gives(jni, frame, "getClassName", "java.lang.ThreadGroup")) return true;
        // The causes follow the exception itself.
        if (getter_gives(jni, frame, "getMethodName", "printEnclosedStackTrace")) return false;
        callee_prints = getter_gives(jni, frame, "getMethodName", "printStackTrace");
    }
    return false;
}

[[gnu::noinline]] void look_at_hashed(JNIEnv& jni, jobject object) {
    sampler::ProcessFacts& facts = sampler::ProcessFacts::get();
    if (object == nullptr || !jni.IsInstanceOf(object, uncaught_watch.throwable) || !facts.wants_uncaught()) return;
    if (jni.PushLocalFrame(8 * frames_to_default_handler) == JNI_OK) {
        if (is_printed_by_default_handler(jni))
            facts.add_uncaught(name_of_class(*uncaught_watch.jvmti, jni.GetObjectClass(object)));
        jni.PopLocalFrame(nullptr);
    }
    jni.ExceptionClear();
}

jint identity_hash(JNIEnv* jni, jobject object) {
    if (default_handler_may_have_run()) look_at_hashed(*jni, object);
    return uncaught_watch.identity_hash(jni, object);
}

}  // namespace

void watch_for_uncaught(jvmtiEnv& jvmti, JNIEnv& jni, const VmStructs& structs, const CodeCache& code_cache) {
    const auto counters = structs.field("Method", "_method_counters");
    const auto default_handler = KnownMethod::find(jvmti, jni, structs, code_cache);
    if (!counters || !default_handler) return;
    uncaught_watch = {.jvmti = &jvmti,
                      .throwable = static_cast<jclass>(jni.NewGlobalRef(jni.FindClass("java/lang/Throwable"))),
                      .default_handler = *default_handler,
                      .counters_at = counters->place,
                      .counts_calls = system_property(jvmti, "java.vm.info").find("interpreted") == std::string::npos};
    wrap_call_of_libjava("JVM_IHashCode", identity_hash, uncaught_watch.identity_hash);
}

}  // namespace perfgap::jvm
