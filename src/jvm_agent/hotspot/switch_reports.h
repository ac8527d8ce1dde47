#pragma once

#include <jvmti.h>

// From JDK 21, HotSpot keeps JVMTI informed of each switch between virtual threads as soon as any agent has asked for
// an environment. That doubles the cost of a switch, and would weigh on a verdict.
namespace perfgap::jvm {

// Gets an environment before the program starts, and leaves those reports off if they were. Its events and calls must
// not concern virtual threads until the next environment is asked for, by any agent, which turns the reports on.
// `library` is a handle from dlopen. If the JVM has no symbol table, this is a plain GetEnv.
jint get_jvmti_without_switch_reports(JavaVM& vm, void* library, jvmtiEnv*& jvmti);

}  // namespace perfgap::jvm
