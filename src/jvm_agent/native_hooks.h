#pragma once

#include <jvmti.h>

#include <cstdint>

// What JVMTI's ordinary events do not tell, or only at a high price: the waits for the locks of java.util.concurrent,
// exceptions as they are made, and direct memory. The wrappers around the JDK's native methods stay for good. They are
// put in place without JVMTI, whose capabilities for that make a JVM drop its AOT cache.
namespace perfgap::jvm {

// Each runs on the thread in question.
struct HookHandlers {
    void (*on_park_begins)() = nullptr;
    void (*on_park_ended)(JNIEnv& jni, int64_t since) = nullptr;
    void (*on_exception_made)(JNIEnv& jni, jobject exception) = nullptr;
    void (*on_memory_allocated)(uintptr_t address, uint64_t bytes) = nullptr;
};

// Wraps Unsafe.park, in which platform threads wait. It has an effect only between the loading of HotSpot's library
// and the start of the JVM.
void hook_parks();
bool parks_are_hooked();

// Likewise for the methods with which Unsafe allocates and frees. `on_freed` is called also without handlers.
void hook_direct_memory(void (*on_freed)(uintptr_t address));
bool direct_memory_is_hooked();

// Wraps Throwable.fillInStackTrace, once the JVM has initialised.
bool hook_exceptions();

// Without handlers, as at first, the wrappers only pass the call on.
void set_hook_handlers(const HookHandlers* handlers);

}  // namespace perfgap::jvm
