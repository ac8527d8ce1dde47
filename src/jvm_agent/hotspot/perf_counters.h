#pragma once

#include "jvm_agent/hotspot/vm_structs.h"
#include "recording/writer.h"

namespace perfgap::jvm {

// The counters that jstat shows, read in place: the JVM keeps them even when it shares no file.
// There are none under -XX:-UsePerfData.
class PerfCounters {
public:
    explicit PerfCounters(const VmStructs& structs) : prologue_(structs.field("PerfMemory", "_prologue")) {}

    void report(recording::Writer& writer) const;

private:
    std::optional<VmStructs::Field> prologue_;
};

}  // namespace perfgap::jvm
