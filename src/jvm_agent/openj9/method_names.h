#pragma once

#include <span>

#include "jvm_agent/methods.h"
#include "jvm_agent/openj9/vm.h"
#include "sampler/runtime_adapter.h"

namespace perfgap::jvm::openj9 {

// On OpenJ9 frames hold the address of a J9Method and not a jmethodID. The JVM frees those ids with their class loader,
// unless it is told to keep them all for good. A J9Method is freed too, but it can be checked.
class MethodNames {
public:
    MethodNames(const Ddr& ddr, const Vm& vm);
    bool are_known() const { return known_; }

    // These two may fault on what is no method, so the caller must be guarded. Safe in a signal handler.
    bool is_method(uintptr_t method) const;
    uintptr_t first_bytecode(uintptr_t method) const { return word(method + at_.bytecodes); }

    // For frames that JVMTI has just given.
    void replace_ids(std::span<sampler::RawFrame> frames) const;

    // The caller must be attached to the JVM.
    MethodPlace describe(jvmtiEnv& jvmti, JNIEnv& jni, uintptr_t method, int32_t bytecode_index) const;

    // Grows whenever a class is unloaded, after which its methods' addresses may be others'.
    uint64_t classes_unloaded() const;

private:
    uintptr_t class_of(uintptr_t method) const;

    const Vm& vm_;
    struct Offsets {
        uintptr_t bytecodes, constant_pool, pool_class, eyecatcher, class_flags, class_object, methods, rom_class,
            method_count, id_method, enter_vm, leave_vm, make_id, make_reference, count_unloaded;
    } at_{};
    uintptr_t method_size_, pool_tag_, dying_;
    bool known_;
};

}  // namespace perfgap::jvm::openj9
