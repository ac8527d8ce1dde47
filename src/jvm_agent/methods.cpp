#include "jvm_agent/methods.h"

#include <array>
#include <span>
#include <string_view>

#include "jvm_agent/jvmti_buffer.h"
#include "jvm_agent/modified_utf8.h"

namespace perfgap::jvm {
namespace {

// As Class.getName spells it. The suffix of a hidden class follows a dot in the signature, or before JDK 15 a slash.
std::string class_name(std::string_view signature) {
    std::string name = standard_utf8(signature.size() > 2 ? signature.substr(1, signature.size() - 2) : signature);
    for (size_t i = 0; i < name.size(); ++i) {
        const bool before_digit = name[i + 1] >= '0' && name[i + 1] <= '9';
        if (name[i] == '.' || name[i] == '/') name[i] = before_digit ? '/' : '.';
    }
    return name;
}

uint32_t line_of(jvmtiEnv& jvmti, jmethodID method, int32_t bytecode_index) {
    jint count = 0;
    JvmtiBuffer<jvmtiLineNumberEntry> table(jvmti);
    if (bytecode_index < 0 || jvmti.GetLineNumberTable(method, &count, table.out()) != JVMTI_ERROR_NONE) return 0;
    jvmtiLineNumberEntry best{-1, 0};
    for (const jvmtiLineNumberEntry& entry : std::span(table.get(), count)) {
        if (entry.start_location <= bytecode_index && entry.start_location > best.start_location) best = entry;
    }
    return best.line_number;
}

}  // namespace

MethodPlace describe_method(jvmtiEnv& jvmti, JNIEnv* jni, jmethodID method, int32_t bytecode_index) {
    MethodPlace place{"[unloaded method]"};
    // The class comes first: a reference to it keeps the method from being unloaded in the calls that follow.
    jclass holder = nullptr;
    if (jvmti.GetMethodDeclaringClass(method, &holder) != JVMTI_ERROR_NONE || holder == nullptr) return place;
    JvmtiBuffer<char> signature(jvmti), name(jvmti), descriptor(jvmti);
    if (jvmti.GetClassSignature(holder, signature.out(), nullptr) == JVMTI_ERROR_NONE &&
        jvmti.GetMethodName(method, name.out(), bytecode_index < 0 ? descriptor.out() : nullptr, nullptr) ==
            JVMTI_ERROR_NONE) {
        place = {class_name(signature.get()) + '.' + standard_utf8(name.get()), line_of(jvmti, method, bytecode_index)};
        if (descriptor.get() != nullptr) place.signature = standard_utf8(descriptor.get());
    }
    if (jni != nullptr) jni->DeleteLocalRef(holder);
    return place;
}

MethodPlace describe_by_symbols(std::string_view holder, std::string_view name, std::string_view descriptor) {
    std::string signature = std::string("L").append(holder).append(";");
    if (const size_t hidden = signature.rfind("+0x"); hidden != std::string::npos) signature[hidden] = '.';
    return {class_name(signature) + '.' + standard_utf8(name), 0, standard_utf8(descriptor)};
}

std::string name_of_class(jvmtiEnv& jvmti, jclass type) {
    constexpr std::string_view letters = "ZCFDBSIJ";
    constexpr std::array primitives{"boolean", "char", "float", "double", "byte", "short", "int", "long"};
    JvmtiBuffer<char> buffer(jvmti);
    if (jvmti.GetClassSignature(type, buffer.out(), nullptr) != JVMTI_ERROR_NONE) return {};
    const std::string_view signature = buffer.get();
    const size_t dimensions = signature.find_first_not_of('[');
    const size_t primitive = letters.find(signature[dimensions]);
    std::string name = primitive < letters.size() ? primitives[primitive] : class_name(signature.substr(dimensions));
    for (size_t i = 0; i < dimensions; ++i) name += "[]";
    return name;
}

void make_method_ids(jvmtiEnv& jvmti, jclass loaded) {
    jint count = 0;
    JvmtiBuffer<jmethodID> methods(jvmti);
    jvmti.GetClassMethods(loaded, &count, methods.out());
}

void make_method_ids_of_loaded_classes(jvmtiEnv& jvmti, JNIEnv& jni) {
    jint count = 0;
    JvmtiBuffer<jclass> classes(jvmti);
    if (jvmti.GetLoadedClasses(&count, classes.out()) != JVMTI_ERROR_NONE) return;
    jni.EnsureLocalCapacity(count);  // or -Xcheck:jni would warn on the program's output
    for (jclass loaded : std::span(classes.get(), count)) {
        make_method_ids(jvmti, loaded);
        jni.DeleteLocalRef(loaded);
    }
}

}  // namespace perfgap::jvm
