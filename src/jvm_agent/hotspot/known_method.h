#pragma once

#include <jvmti.h>

#include "jvm_agent/hotspot/code_cache.h"

namespace perfgap::jvm {

// ThreadGroup.uncaughtException, found both through JNI and in the JVM's own memory. That the two agree shows that the
// tables are understood, and what this JVM's method ids are: up to JDK 25 they point to their methods, and later they
// are serial numbers.
class KnownMethod {
public:
    // Empty if they do not agree. For a thread of the JVM, once that has initialised.
    static std::optional<KnownMethod> find(jvmtiEnv& jvmti, JNIEnv& jni, const VmStructs& structs,
                                           const CodeCache& code_cache);

    static bool is_serial_number(jmethodID id) { return reinterpret_cast<uintptr_t>(id) >> 40 == 0; }

    jmethodID id() const { return id_; }
    bool ids_are_numbers() const { return methods_at_ != 0; }
    // Its `Method*`, which changes if the class is redefined.
    uintptr_t address() const;

private:
    bool search_class(const VmStructs& structs, const CodeCache& code_cache);

    jmethodID id_ = nullptr;
    uintptr_t methods_at_ = 0, place_in_methods_ = 0;
};

}  // namespace perfgap::jvm
