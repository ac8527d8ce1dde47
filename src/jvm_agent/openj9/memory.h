#pragma once

#include "jvm_agent/openj9/vm.h"
#include "sampler/memory/owners.h"

namespace perfgap::jvm::openj9 {

// What OpenJ9 knows of its memory. The JVM need not know the reading thread.
class Memory {
public:
    Memory(const Ddr& ddr, const Vm& vm);

    // Once the JVM has started. `late` says that the program may have run since.
    void begin(bool late);
    std::optional<sampler::RuntimeMemory> describe() const;

private:
    const Vm& vm_;
    struct {
        uintptr_t collector, heap, heap_low, heap_high, total, free, class_segments, segment_bytes;
    } at_{};
    // The balanced collector keeps large arrays in a reservation of their own.
    struct ArrayOffsets {
        uintptr_t reservation, low, high;
    };
    std::optional<ArrayOffsets> arrays_at_;
    bool known_;
    std::vector<sampler::AddressRange> heap_, own_;
};

}  // namespace perfgap::jvm::openj9
