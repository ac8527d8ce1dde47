#include "jvm_agent/openj9/method_names.h"

#include "sampler/host/signals.h"

namespace perfgap::jvm::openj9 {

MethodNames::MethodNames(const Ddr& ddr, const Vm& vm) : vm_(vm) {
    Facts facts(ddr);
    at_ = {
        .bytecodes = facts("J9Method", "bytecodes"),
        .constant_pool = facts("J9Method", "constantPool"),
        .pool_class = facts("J9ConstantPool", "ramClass"),
        .eyecatcher = facts("J9Class", "eyecatcher"),
        .class_flags = facts("J9Class", "classDepthAndFlags"),
        .class_object = facts("J9Class", "classObject"),
        .methods = facts("J9Class", "ramMethods"),
        .rom_class = facts("J9Class", "romClass"),
        .method_count = facts("J9ROMClass", "romMethodCount"),
        .id_method = facts("J9JNIMethodID", "method"),
        .enter_vm = facts("J9InternalVMFunctions", "internalEnterVMFromJNI"),
        .leave_vm = facts("J9InternalVMFunctions", "internalExitVMToJNI"),
        .make_id = facts("J9InternalVMFunctions", "getJNIMethodID"),
        .make_reference = facts("J9InternalVMFunctions", "j9jni_createLocalRef"),
        .count_unloaded = facts("J9MemoryManagerFunctions", "j9gc_get_cumulative_class_unloading_stats"),
    };
    method_size_ = facts.size_of("J9Method");
    pool_tag_ = facts.constant("J9_STARTPC_STATUS");
    dying_ = facts.constant("J9AccClassDying", "J9JavaAccessFlags");
    known_ = facts.complete();
}

uintptr_t MethodNames::class_of(uintptr_t method) const {
    return word((word(method + at_.constant_pool) & ~pool_tag_) + at_.pool_class);
}

// A class is marked as dying before it is freed, and the mark stays until the memory is used again.
bool MethodNames::is_method(uintptr_t method) const {
    constexpr uintptr_t class_eyecatcher = 0x99669966;
    const uintptr_t holder = class_of(method);
    if (word(holder + at_.eyecatcher) != class_eyecatcher || (word(holder + at_.class_flags) & dying_) != 0)
        return false;
    const uintptr_t offset = method - word(holder + at_.methods);
    return offset % method_size_ == 0 &&
           offset / method_size_ < sampler::load<uint32_t>(word(holder + at_.rom_class) + at_.method_count);
}

// Another thread's methods may have been unloaded by now.
void MethodNames::replace_ids(std::span<sampler::RawFrame> frames) const {
    sampler::run_guarded([&] {
        for (sampler::RawFrame& frame : frames) {
            if (frame.address != 0) frame.address = word(frame.address + at_.id_method);
        }
    });
}

// No class is unloaded while this thread is in the VM, and after that the reference keeps this one.
MethodPlace MethodNames::describe(jvmtiEnv& jvmti, JNIEnv& jni, uintptr_t method, int32_t bytecode_index) const {
    const uintptr_t functions = vm_.functions();
    jobject holder = nullptr;
    jmethodID id = nullptr;
    call_through<void>(functions + at_.enter_vm, &jni);
    bool is_loaded = false;
    sampler::run_guarded([&] { is_loaded = is_method(method); });
    if (is_loaded) {
        holder = call_through<jobject>(functions + at_.make_reference, &jni, word(class_of(method) + at_.class_object));
    }
    if (holder != nullptr) id = call_through<jmethodID>(functions + at_.make_id, &jni, method);
    call_through<void>(functions + at_.leave_vm, &jni);
    MethodPlace place = describe_method(jvmti, &jni, id, bytecode_index);
    jni.DeleteLocalRef(holder);
    return place;
}

uint64_t MethodNames::classes_unloaded() const {
    uintptr_t hidden = 0, all = 0, loaders = 0;
    const uintptr_t thread = vm_.current_thread();
    if (thread != 0) call_through<void>(vm_.gc_functions() + at_.count_unloaded, thread, &hidden, &all, &loaders);
    return hidden + all;
}

}  // namespace perfgap::jvm::openj9
