#include "jvm_agent/native_hooks.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "jvm_agent/libjava.h"
#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

struct NativeHooks {
    std::atomic<const HookHandlers*> handlers = nullptr;
    void (*park)(JNIEnv*, jobject, jboolean, jlong) = nullptr;
    void (*fill_in_stack_trace)(JNIEnv*, jobject) = nullptr;
    jlong (*allocate_memory)(JNIEnv*, jobject, jlong) = nullptr;
    jlong (*reallocate_memory)(JNIEnv*, jobject, jlong, jlong) = nullptr;
    void (*free_memory)(JNIEnv*, jobject, jlong) = nullptr;
    void (*on_memory_freed)(uintptr_t) = nullptr;
} native_hooks;

// HotSpot registers the methods of Unsafe from a table among its variables; JDK 8 has several.
template <typename Function>
void wrap_method_of_unsafe(const char* name, const char* signature, Function* wrapper, Function*& original) {
    const auto jvm = sampler::library_named("/libjvm.so");
    if (!jvm) return;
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
            if (std::strcmp(method.name, name) != 0 || std::strcmp(method.signature, signature) != 0) continue;
            original = reinterpret_cast<Function*>(method.fnPtr);
            method.fnPtr = reinterpret_cast<void*>(wrapper);
        }
    }
}

jlong note_allocation(jlong address, jlong bytes) {
    const HookHandlers* handlers = native_hooks.handlers;
    if (handlers != nullptr && address != 0) handlers->on_memory_allocated(address, bytes);
    return address;
}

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

extern "C" JNIEXPORT jlong perfgap_wrapped_allocate_memory(JNIEnv* jni, jobject unsafe, jlong bytes) {
    return note_allocation(native_hooks.allocate_memory(jni, unsafe, bytes), bytes);
}

extern "C" JNIEXPORT jlong perfgap_wrapped_reallocate_memory(JNIEnv* jni, jobject unsafe, jlong address, jlong bytes) {
    native_hooks.on_memory_freed(address);
    return note_allocation(native_hooks.reallocate_memory(jni, unsafe, address, bytes), bytes);
}

extern "C" JNIEXPORT void perfgap_wrapped_free_memory(JNIEnv* jni, jobject unsafe, jlong address) {
    native_hooks.on_memory_freed(address);
    native_hooks.free_memory(jni, unsafe, address);
}

void hook_parks() {
    if (!parks_are_hooked()) wrap_method_of_unsafe("park", "(ZJ)V", perfgap_wrapped_park, native_hooks.park);
}

bool parks_are_hooked() { return native_hooks.park != nullptr; }

void hook_direct_memory(void (*on_freed)(uintptr_t address)) {
    if (std::exchange(native_hooks.on_memory_freed, on_freed) != nullptr) return;
    wrap_method_of_unsafe("freeMemory0", "(J)V", perfgap_wrapped_free_memory, native_hooks.free_memory);
    if (native_hooks.free_memory == nullptr) return;
    wrap_method_of_unsafe("allocateMemory0", "(J)J", perfgap_wrapped_allocate_memory, native_hooks.allocate_memory);
    wrap_method_of_unsafe("reallocateMemory0", "(JJ)J", perfgap_wrapped_reallocate_memory,
                          native_hooks.reallocate_memory);
}

bool direct_memory_is_hooked() { return native_hooks.allocate_memory != nullptr; }

bool hook_exceptions() {
    return wrap_call_of_libjava("JVM_FillInStackTrace", perfgap_wrapped_fill_in_stack_trace,
                                native_hooks.fill_in_stack_trace);
}

void set_hook_handlers(const HookHandlers* handlers) { native_hooks.handlers = handlers; }

}  // namespace perfgap::jvm
