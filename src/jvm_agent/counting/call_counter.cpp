#include "jvm_agent/counting/call_counter.h"

#include <cstring>
#include <span>

#include "jvm_agent/counting/class_rewriter.h"
#include "jvm_agent/jvmti_buffer.h"
#include "jvm_agent/method_name.h"

namespace perfgap::jvm {
namespace {

// Never destroyed, and constant once the events flow.
struct Counting {
    sampler::CallCounts counts;
    std::map<std::string, CounterNumbers, std::less<>> classes;
    int jdk_release = 0;
    jclass class_class = nullptr;
    jmethodID for_name = nullptr;
    jstring counter_name = nullptr;

    const CounterNumbers* methods_of(std::string_view name) const {
        const auto found = classes.find(name);
        return found != classes.end() ? &found->second : nullptr;
    }

    void give_up(const CounterNumbers& methods) {
        for (const auto& [name, number] : methods) counts.give_up(number);
    }
};

Counting* counting = nullptr;

// The JVM makes these classes without showing them to agents.
bool is_made_by_jvm(std::string_view name) {
    return name.find("$$Lambda") != name.npos || name.find("LambdaForm$") != name.npos;
}

// A sandbox may refuse the classes that it does not know.
bool finds_counter_class(JNIEnv& jni, jobject loader) {
    if (loader == nullptr) return true;
    jobject found = jni.CallStaticObjectMethod(counting->class_class, counting->for_name, counting->counter_name,
                                               JNI_FALSE, loader);
    jni.ExceptionClear();
    return found != nullptr;
}

void JNICALL on_class_file(jvmtiEnv* jvmti, JNIEnv* jni, jclass, jobject loader, const char* name, jobject, jint size,
                           const unsigned char* data, jint* new_size, unsigned char** new_data) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    const CounterNumbers* methods = counting->methods_of(name != nullptr ? name : name_in_class_file(bytes));
    if (methods == nullptr) return;
    const RewrittenClass rewritten = with_counters(bytes, *methods);
    for (const size_t number : rewritten.uncounted) counting->counts.give_up(number);
    if (rewritten.bytes.empty()) return;
    const auto length = static_cast<jint>(rewritten.bytes.size());
    if (!finds_counter_class(*jni, loader) || jvmti->Allocate(length, new_data) != JVMTI_ERROR_NONE)
        return counting->give_up(*methods);
    std::memcpy(*new_data, rewritten.bytes.data(), length);
    *new_size = length;
}

// The methods to count in a loaded class. It gives up on those of a hidden class, whose signature has a suffix, and on
// JDK 8's own, which come from its archive unseen and do not say which are intrinsics.
const CounterNumbers* countable_methods(jvmtiEnv& jvmti, jclass loaded) {
    JvmtiBuffer<char> buffer(jvmti);
    if (jvmti.GetClassSignature(loaded, buffer.out(), nullptr) != JVMTI_ERROR_NONE || *buffer.get() != 'L')
        return nullptr;
    const std::string_view signature = buffer.get() + 1;
    const size_t end = signature.find_first_of(".;");
    const CounterNumbers* methods = counting->methods_of(signature.substr(0, end));
    if (methods == nullptr) return nullptr;
    jobject loader = nullptr;
    jvmti.GetClassLoader(loaded, &loader);
    if (signature[end] == ';' && (loader != nullptr || counting->jdk_release > 8)) return methods;
    counting->give_up(*methods);
    return nullptr;
}

// OpenJ9 takes a class of java.lang only from the JDK's own code.
jclass define_through_jdk(JNIEnv& jni, const std::string& bytes) {
    jni.ExceptionClear();
    jclass type = jni.FindClass("jdk/internal/misc/Unsafe");
    jfieldID field = type != nullptr ? jni.GetStaticFieldID(type, "theUnsafe", "Ljdk/internal/misc/Unsafe;") : nullptr;
    constexpr const char* descriptor =
        "(Ljava/lang/String;[BIILjava/lang/ClassLoader;Ljava/security/ProtectionDomain;)Ljava/lang/Class;";
    jmethodID define = field != nullptr ? jni.GetMethodID(type, "defineClass", descriptor) : nullptr;
    const auto size = static_cast<jsize>(bytes.size());
    jbyteArray array = define != nullptr ? jni.NewByteArray(size) : nullptr;
    if (array == nullptr) return nullptr;
    jni.SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
    jobject defined =
        jni.CallObjectMethod(jni.GetStaticObjectField(type, field), define, nullptr, array, 0, size, nullptr, nullptr);
    return jni.ExceptionCheck() ? nullptr : static_cast<jclass>(defined);
}

// The first call links the native method by running Java code, which must not count yet.
bool define_counter_class(JNIEnv& jni) {
    const std::string bytes = counter_class_file();
    jclass counter = jni.DefineClass(counter_class_name, nullptr, reinterpret_cast<const jbyte*>(bytes.data()),
                                     static_cast<jsize>(bytes.size()));
    if (counter == nullptr) counter = define_through_jdk(jni, bytes);
    jmethodID count = counter != nullptr ? jni.GetStaticMethodID(counter, counter_method, counter_descriptor) : nullptr;
    if (count != nullptr) jni.CallStaticVoidMethod(counter, count, -1);
    if (jni.ExceptionCheck() || count == nullptr) return false;
    counting->class_class = static_cast<jclass>(jni.NewGlobalRef(jni.GetObjectClass(counter)));
    counting->for_name = jni.GetStaticMethodID(counting->class_class, "forName",
                                               "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;");
    if (counting->for_name == nullptr) return false;
    std::string dotted = counter_class_name;
    std::ranges::replace(dotted, '/', '.');
    counting->counter_name = static_cast<jstring>(jni.NewGlobalRef(jni.NewStringUTF(dotted.c_str())));
    return counting->counter_name != nullptr;
}

bool follow_classes(jvmtiEnv& jvmti) {
    // Without it, only the classes that are already loaded go uncounted.
    const jvmtiCapabilities again{.can_retransform_classes = 1};
    jvmti.AddCapabilities(&again);
    jvmtiEventCallbacks on{};
    on.ClassFileLoadHook = on_class_file;
    on.ClassLoad = [](jvmtiEnv* env, JNIEnv*, jthread, jclass loaded) { countable_methods(*env, loaded); };
    jvmti.SetEventCallbacks(&on, sizeof on);
    return std::ranges::all_of(std::array{JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, JVMTI_EVENT_CLASS_LOAD}, [&](auto event) {
        return jvmti.SetEventNotificationMode(JVMTI_ENABLE, event, nullptr) == JVMTI_ERROR_NONE;
    });
}

// The JDK's first classes, and all those of an AOT cache.
bool rewrite_loaded_classes(jvmtiEnv& jvmti, JNIEnv& jni) {
    jint count = 0;
    JvmtiBuffer<jclass> classes(jvmti);
    if (jvmti.GetLoadedClasses(&count, classes.out()) != JVMTI_ERROR_NONE) return false;
    jni.EnsureLocalCapacity(2 * count);  // or -Xcheck:jni would warn on the program's output
    for (jclass loaded : std::span(classes.get(), count)) {
        const CounterNumbers* methods = countable_methods(jvmti, loaded);
        if (methods != nullptr && jvmti.RetransformClasses(1, &loaded) != JVMTI_ERROR_NONE) counting->give_up(*methods);
        jni.DeleteLocalRef(loaded);
    }
    return true;
}

}  // namespace

// Found by its name: HotSpot prints a warning if a method of java.lang is registered.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" JNIEXPORT void JNICALL Java_java_lang_PerfgapCalls_count(JNIEnv* jni, jclass, jint number) {
    if (static_cast<uint32_t>(number) < recording::most_counted)
        counting->counts.add(number, reinterpret_cast<uintptr_t>(jni));
}

sampler::CallCounts* prepare_counting(const std::vector<std::string>& names) {
    std::vector<std::string> known;
    decltype(Counting::classes) classes;
    for (const std::string& name : names) {
        const auto parts = is_made_by_jvm(name) ? std::nullopt : parse_method_name(name);
        if (parts && classes[parts->owner].emplace(parts->method, known.size()).second) known.push_back(name);
    }
    if (known.empty()) return nullptr;
    counting = new Counting{sampler::CallCounts(std::move(known)), std::move(classes)};
    return &counting->counts;
}

void begin_counting(JNIEnv& jni, int jdk_release) {
    if (counting == nullptr) return;
    counting->jdk_release = jdk_release;
    JavaVM* vm = nullptr;
    jvmtiEnv* jvmti = nullptr;
    const bool counts = jni.GetJavaVM(&vm) == JNI_OK &&
                        vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_1) == JNI_OK &&
                        define_counter_class(jni) && follow_classes(*jvmti) && rewrite_loaded_classes(*jvmti, jni);
    jni.ExceptionClear();
    if (!counts) counting->counts.give_up_all();
}

}  // namespace perfgap::jvm
