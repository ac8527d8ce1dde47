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

    // As of the last collection or so.
    std::optional<int64_t> heap_in_use() const;

    // Null if there is none of that name. The JVM goes on changing the value.
    const volatile int64_t* find(std::string_view name) const;
    const char* find_text(std::string_view name) const;

private:
    template <typename Visit>
    bool for_each(Visit visit, char type = 'J') const;

    std::optional<VmStructs::Field> prologue_;
};

}  // namespace perfgap::jvm
