#pragma once

#include <jvmti.h>

namespace perfgap::jvm {

// Calls `on_end` once, on a Java thread, when the program calls System.exit, is told to stop by a signal, or has only
// daemon threads left. That is before its shutdown hooks free what it holds, and before the collector's threads stop,
// which they have done by the VMDeath event. For the main thread, before the program runs.
void watch_for_end_of_program(JavaVM& vm, JNIEnv& jni, void (*on_end)());

}  // namespace perfgap::jvm
