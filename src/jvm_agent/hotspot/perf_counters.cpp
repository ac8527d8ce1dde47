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

}  // namespace

// Finds them anew each time, because the JVM adds counters as it goes. False if it keeps none.
template <typename Visit>
bool PerfCounters::for_each(Visit visit, char type) const {
    const uintptr_t start = prologue_ ? load<uintptr_t>(prologue_->place) : 0;
    if (start == 0 || load<Prologue>(start).major_version != 2) return false;
    const auto prologue = load<Prologue>(start);
    uintptr_t at = start + prologue.entry_offset;
    for (int32_t i = 0; i < prologue.entry_count; ++i) {
        const auto entry = load<Entry>(at);
        if (entry.type == type && entry.data_offset != 0) {
            visit(reinterpret_cast<const char*>(at + entry.name_offset),
                  reinterpret_cast<const volatile int64_t*>(at + entry.data_offset));
        }
        at += entry.size;
    }
    return true;
}

void PerfCounters::report(recording::Writer& writer) const {
    int64_t compilations = 0, failures = 0, compile_ticks = 0, collections = 0, gc_ticks = 0;
    const bool exist = for_each([&](std::string_view name, const volatile int64_t* value) {
        const bool of_collector = name.starts_with("sun.gc.collector.");
        if (of_collector && name.ends_with(".invocations")) collections += *value;
        if (of_collector && name.ends_with(".time")) gc_ticks += *value;
        if (name == "sun.ci.totalCompiles") compilations = *value;
        if (name == "sun.ci.totalBailouts" || name == "sun.ci.totalInvalidates") failures += *value;
        if (name == "java.ci.totalTime") compile_ticks = *value;
    });
    if (!exist) return;
    writer.counter("compilations", compilations);
    writer.counter("failed_compilations", failures);
    writer.seconds_counter("compile_time", compile_ticks);
    writer.counter("collections", collections);
    writer.seconds_counter("gc_time", gc_ticks);  // on Linux, a tick is a nanosecond
}

std::optional<int64_t> PerfCounters::heap_in_use() const {
    std::optional<int64_t> bytes;
    for_each([&](std::string_view name, const volatile int64_t* value) {
        if (name.starts_with("sun.gc.generation.") && name.ends_with(".used")) bytes = bytes.value_or(0) + *value;
    });
    return bytes;
}

const volatile int64_t* PerfCounters::find(std::string_view name) const {
    const volatile int64_t* found = nullptr;
    for_each([&](std::string_view other, const volatile int64_t* value) { found = other == name ? value : found; });
    return found;
}

const char* PerfCounters::find_text(std::string_view name) const {
    const volatile void* found = nullptr;
    for_each([&](std::string_view other, const volatile void* value) { found = other == name ? value : found; }, 'B');
    return static_cast<const char*>(const_cast<const void*>(found));
}

}  // namespace perfgap::jvm
