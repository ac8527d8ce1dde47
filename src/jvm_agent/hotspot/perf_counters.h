#pragma once

#include <vector>

#include "jvm_agent/hotspot/vm_structs.h"
#include "recording/writer.h"

namespace perfgap::jvm {

// The counters that jstat shows, read in place: the JVM keeps them even when it shares no file.
// There are none under -XX:-UsePerfData.
class PerfCounters {
public:
    // The JVM must have initialised.
    explicit PerfCounters(const VmStructs& structs);

    void report(recording::Writer& writer) const;

private:
    using Sum = std::vector<const volatile int64_t*>;

    Sum compilations_, collections_, gc_ticks_;
    bool available_ = false;
};

}  // namespace perfgap::jvm
