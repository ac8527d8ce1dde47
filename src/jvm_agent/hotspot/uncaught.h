#pragma once

#include <jvmti.h>

#include "jvm_agent/hotspot/known_method.h"

namespace perfgap::jvm {

// Tells the ProcessFacts of exceptions that end a thread and that the JDK prints for want of a handler, wherever
// System.err leads. For a thread of the JVM, once that has initialised.
//
// JVMTI's events for this would slow compiled code. But Throwable.printStackTrace begins by asking for the exception's
// identity hash, which is a native call. That call is looked at only once ThreadGroup.uncaughtException has run, which
// the JVM's own counters for that method show.
void watch_for_uncaught(jvmtiEnv& jvmti, JNIEnv& jni, const VmStructs& structs, const CodeCache& code_cache);

}  // namespace perfgap::jvm
