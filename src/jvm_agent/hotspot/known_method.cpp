#include "jvm_agent/hotspot/known_method.h"

#include <algorithm>
#include <span>

#include "jvm_agent/jvmti_buffer.h"
#include "sampler/host/signals.h"
#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

using sampler::load;

bool could_be_pointer(jmethodID id) {
    constexpr uintptr_t never_mapped = 64 << 10;
    const auto value = reinterpret_cast<uintptr_t>(id);
    return value >= never_mapped && value % sizeof value == 0;
}

}  // namespace

std::optional<KnownMethod> KnownMethod::find(jvmtiEnv& jvmti, JNIEnv& jni, const VmStructs& structs,
                                             const CodeCache& code_cache) {
    jclass owner = code_cache.is_known() ? jni.FindClass("java/lang/ThreadGroup") : nullptr;
    KnownMethod known;
    jint count = 0;
    JvmtiBuffer<jmethodID> buffer(jvmti);
    if (owner != nullptr && jvmti.GetClassMethods(owner, &count, buffer.out()) == JVMTI_ERROR_NONE)
        known.id_ = jni.GetMethodID(owner, "uncaughtException", "(Ljava/lang/Thread;Ljava/lang/Throwable;)V");
    jni.ExceptionClear();
    jni.DeleteLocalRef(owner);
    if (known.id_ == nullptr) return std::nullopt;

    // Most of a class's ids are made one after the other, so serial numbers cannot all be aligned.
    const std::span ids(buffer.get(), count);
    bool agree = false;
    sampler::run_guarded([&] {
        agree = std::ranges::all_of(ids, could_be_pointer)
                    ? code_cache.id_of(known.address()) == known.id_
                    : std::ranges::all_of(ids, is_serial_number) && known.search_class(structs, code_cache);
    });
    return agree ? std::optional(known) : std::nullopt;
}

bool KnownMethod::search_class(const VmStructs& structs, const CodeCache& code_cache) {
    RequiredFields layout(structs);
    const uintptr_t owner =
        layout.address_of("vmClasses", "_klasses[static_cast<int>(vmClassID::ThreadGroup_klass_knum)]");
    const uintptr_t methods = layout("InstanceKlass", "_methods"), length = layout("Array<int>", "_length");
    place_in_methods_ = layout("Array<Method*>", "_data");
    if (!layout.complete()) return false;
    methods_at_ = load<uintptr_t>(owner) + methods;
    for (auto left = load<int32_t>(load<uintptr_t>(methods_at_) + length); left > 0; --left) {
        if (code_cache.id_of(address()) == id_) return true;
        place_in_methods_ += sizeof(uintptr_t);
    }
    return false;
}

// A redefined class has a new list of methods, in the same order of names.
uintptr_t KnownMethod::address() const {
    return load<uintptr_t>(ids_are_numbers() ? load<uintptr_t>(methods_at_) + place_in_methods_
                                             : reinterpret_cast<uintptr_t>(id_));
}

}  // namespace perfgap::jvm
