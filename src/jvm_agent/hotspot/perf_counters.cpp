#include "jvm_agent/hotspot/perf_counters.h"

#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

using sampler::load;

// Version 2 of the hsperfdata layout.
struct Prologue {
    uint32_t magic;
    uint8_t byte_order, major_version, minor_version, accessible;
    int32_t used, overflow;
    int64_t modified;
    int32_t entry_offset, entry_count;
};

struct Entry {
    int32_t size, name_offset, vector_length;
    char type;
    uint8_t flags, units, variability;
    int32_t data_offset;
};

int64_t total(const std::vector<const volatile int64_t*>& counters) {
    int64_t sum = 0;
    for (const volatile int64_t* counter : counters) sum += *counter;
    return sum;
}

}  // namespace

PerfCounters::PerfCounters(const VmStructs& structs) {
    const auto field = structs.field("PerfMemory", "_prologue");
    const uintptr_t start = field ? load<uintptr_t>(field->place) : 0;
    if (start == 0 || load<Prologue>(start).major_version != 2) return;
    available_ = true;
    const auto prologue = load<Prologue>(start);
    uintptr_t at = start + prologue.entry_offset;
    for (int32_t i = 0; i < prologue.entry_count; ++i) {
        const auto entry = load<Entry>(at);
        const std::string_view name = reinterpret_cast<const char*>(at + entry.name_offset);
        const auto* value = reinterpret_cast<const volatile int64_t*>(at + entry.data_offset);
        at += entry.size;
        if (entry.type != 'J') continue;
        const bool of_collector = name.starts_with("sun.gc.collector.");
        if (of_collector && name.ends_with(".invocations")) collections_.push_back(value);
        if (of_collector && name.ends_with(".time")) gc_ticks_.push_back(value);
        if (name == "sun.ci.totalCompiles") compilations_.push_back(value);
    }
}

void PerfCounters::report(recording::Writer& writer) const {
    if (!available_) return;
    writer.counter("compilations", total(compilations_));
    writer.counter("collections", total(collections_));
    writer.seconds_counter("gc_time", total(gc_ticks_));  // on Linux, a tick is a nanosecond
}

}  // namespace perfgap::jvm
