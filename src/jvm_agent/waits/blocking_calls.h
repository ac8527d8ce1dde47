#pragma once

#include "jvm_agent/waits/thread_waits.h"

namespace perfgap::jvm {

// Replaces the functions of the C library in which a thread can block, for the JDK and for any other library. Once.
// They stay for good, and only pass the call on while `waits` is null.
void hook_blocking_calls();
void report_blocking_calls(ThreadWaits* waits);

}  // namespace perfgap::jvm
