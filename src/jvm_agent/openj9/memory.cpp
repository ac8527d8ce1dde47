#include "jvm_agent/openj9/memory.h"

namespace perfgap::jvm::openj9 {

Memory::Memory(const Ddr& ddr, const Vm& vm) : vm_(vm) {
    Facts facts(ddr), of_arrays(ddr);
    const uintptr_t reservation = facts("MM_HeapVirtualMemory", "_vmemHandle");
    at_ = {
        .collector = facts("J9JavaVM", "gcExtensions"),
        .heap = facts("MM_GCExtensionsBase", "heap"),
        .heap_low = reservation + facts("MM_MemoryHandle", "_memoryBase"),
        .heap_high = reservation + facts("MM_MemoryHandle", "_memoryTop"),
        .total = facts("J9MemoryManagerFunctions", "j9gc_heap_total_memory"),
        .free = facts("J9MemoryManagerFunctions", "j9gc_heap_free_memory"),
        .class_segments = facts("J9JavaVM", "classMemorySegments"),
        .segment_bytes = facts("J9MemorySegmentList", "totalSegmentSize"),
    };
    known_ = facts.complete() && vm.is_known();
    arrays_at_ = {
        .reservation = of_arrays("MM_GCExtensionsBase", "largeObjectVirtualMemory"),
        .low = of_arrays("MM_VirtualMemory", "_heapBase"),
        .high = of_arrays("MM_VirtualMemory", "_heapTop"),
    };
    if (!of_arrays.complete()) arrays_at_.reset();
}

void Memory::begin(bool late) {
    if (!known_) return;
    const uintptr_t collector = word(vm_.address() + at_.collector), heap = word(collector + at_.heap);
    heap_ = {{word(heap + at_.heap_low), word(heap + at_.heap_high)}};
    if (const uintptr_t arrays = arrays_at_ ? word(collector + arrays_at_->reservation) : 0)
        heap_.push_back({word(arrays + arrays_at_->low), word(arrays + arrays_at_->high)});
    own_ = sampler::ranges_set_aside(heap_, late);
}

// Runtime.freeMemory asks the same two functions, and takes no lock either.
std::optional<sampler::RuntimeMemory> Memory::describe() const {
    if (!known_) return std::nullopt;
    const auto heap_bytes = [&](uintptr_t function) {
        return call_through<int64_t>(vm_.gc_functions() + function, vm_.address());
    };
    return sampler::RuntimeMemory{
        .heap = heap_,
        .own = own_,
        .heap_in_use = std::max<int64_t>(heap_bytes(at_.total) - heap_bytes(at_.free), 0),
        .unplaced_classes = sampler::load<int64_t>(word(vm_.address() + at_.class_segments) + at_.segment_bytes)};
}

}  // namespace perfgap::jvm::openj9
