#pragma once

#include <string>

#include "jvm_agent/hotspot/perf_counters.h"

namespace perfgap::jvm {

struct Safepoint {
    int64_t begin = 0, end = 0;
    bool is_collection = false;
    std::string cause;  // of the collection, or else the name of the operation
};

// Calls `on_end` on the VM thread after each safepoint. Once. False if this JVM keeps no counters.
//
// JVMTI reports only collections, and not their causes. But the JVM counts the time of its safepoints, and from JDK 17
// the VM thread signals a condition variable after each, to tell the thread that asked for it.
bool watch_safepoints(const PerfCounters& counters, void (*on_end)(Safepoint));

}  // namespace perfgap::jvm
