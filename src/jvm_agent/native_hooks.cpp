#include "jvm_agent/native_hooks.h"

#include <algorithm>
#include <atomic>

#include "jvm_agent/libjava.h"
#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

struct NativeHooks {
    std::atomic<const HookHandlers*> handlers = nullptr;
    void (*park)(JNIEnv*, jobject, jboolean, jlong) = nullptr;
    void (*fill_in_stack_trace)(JNIEnv*, jobject) = nullptr;
} native_hooks;

}  // namespace

// Readers know the wrappers by their prefix, so that the time of what they wrap stays the program's.
extern "C" JNIEXPORT void perfgap_wrapped_park(JNIEnv* jni, jobject unsafe, jboolean is_absolute, jlong time) {
    const HookHandlers* handlers = native_hooks.handlers;
    if (handlers == nullptr) return native_hooks.park(jni, unsafe, is_absolute, time);
    handlers->on_park_begins();
    const int64_t since = sampler::now();
    native_hooks.park(jni, unsafe, is_absolute, time);
    handlers->on_park_ended(*jni, since);
}

extern "C" JNIEXPORT void perfgap_wrapped_fill_in_stack_trace(JNIEnv* jni, jobject exception) {
    if (const HookHandlers* handlers = native_hooks.handlers) handlers->on_exception_made(*jni, exception);
    native_hooks.fill_in_stack_trace(jni, exception);
}

// HotSpot registers the methods of Unsafe from a table among its variables; JDK 8 has several.
void hook_parks() {
    const auto jvm = sampler::library_named("/libjvm.so");
    if (!jvm || parks_are_hooked()) return;
    const auto is_constant = [&](const void* address) {
        return std::ranges::any_of(jvm->segments, [&](const Elf64_Phdr& part) {
            return part.p_type == PT_LOAD && (part.p_flags & PF_W) == 0 &&
                   reinterpret_cast<uintptr_t>(address) - jvm->base - part.p_vaddr < part.p_memsz;
        });
    };
    const Elf64_Phdr* sealed = jvm->segment(PT_GNU_RELRO);
    for (const Elf64_Phdr& part : jvm->segments) {
        if (part.p_type != PT_LOAD || (part.p_flags & PF_W) == 0) continue;
        const uintptr_t begin = std::max(part.p_vaddr, sealed != nullptr ? sealed->p_vaddr + sealed->p_memsz : 0);
        for (uintptr_t at = (begin + 7) & ~7; at + sizeof(JNINativeMethod) <= part.p_vaddr + part.p_filesz; at += 8) {
            auto& method = *reinterpret_cast<JNINativeMethod*>(jvm->base + at);
            if (!is_constant(method.fnPtr) || !is_constant(method.name) || !is_constant(method.signature)) continue;
            if (std::strcmp(method.name, "park") != 0 || std::strcmp(method.signature, "(ZJ)V") != 0) continue;
            native_hooks.park = reinterpret_cast<decltype(native_hooks.park)>(method.fnPtr);
            method.fnPtr = reinterpret_cast<void*>(perfgap_wrapped_park);
        }
    }
}

bool parks_are_hooked() { return native_hooks.park != nullptr; }

bool hook_exceptions() {
    return wrap_call_of_libjava("JVM_FillInStackTrace", perfgap_wrapped_fill_in_stack_trace,
                                native_hooks.fill_in_stack_trace);
}

void set_hook_handlers(const HookHandlers* handlers) { native_hooks.handlers = handlers; }

}  // namespace perfgap::jvm
