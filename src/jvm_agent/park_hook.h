#pragma once

#include <jvmti.h>

#include <cstdint>

namespace perfgap::jvm {

// Runs on the thread that waited, with the class of the lock and the time at which the wait began.
using LockWaitHandler = void (*)(JNIEnv& jni, jclass lock, int64_t since);

// The locks of java.util.concurrent wait in Unsafe.park, of which JVMTI tells nothing. So that native method is bound
// to a wrapper, which is possible only while the JVM starts. Returns the callback for NativeMethodBind, or null.
jvmtiEventNativeMethodBind prepare_park_hook(jvmtiEnv& jvmti, LockWaitHandler handler);

// Once the JVM has initialised; until then the wrapper only passes the call on. False if it was not bound.
bool start_park_hook(JNIEnv& jni);
void stop_park_hook();

}  // namespace perfgap::jvm
