#pragma once

#include <jvmti.h>

#include <string>
#include <string_view>

namespace perfgap::jvm {

struct MethodPlace {
    std::string name;  // `package.Class.method`
    uint32_t line = 0;
    std::string signature;  // the descriptor; only where no bytecode index was given
};

// The caller must be attached to the JVM. A negative bytecode index gives no line. `jni` may be null within an event,
// at whose end the JVM frees the local references.
MethodPlace describe_method(jvmtiEnv& jvmti, JNIEnv* jni, jmethodID method, int32_t bytecode_index);

// The same from HotSpot's own spelling, without a line.
MethodPlace describe_by_symbols(std::string_view holder, std::string_view name, std::string_view descriptor);

// As in source, such as `byte[]` or `java.util.HashMap$Node`; empty if the JVM does not tell.
std::string name_of_class(jvmtiEnv& jvmti, jclass type);

// AsyncGetCallTrace cannot make the ids of methods in a signal handler, so they must exist beforehand.
void make_method_ids(jvmtiEnv& jvmti, jclass loaded);
void make_method_ids_of_loaded_classes(jvmtiEnv& jvmti, JNIEnv& jni);

}  // namespace perfgap::jvm
