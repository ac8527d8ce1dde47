#include "jvm_agent/hotspot/jdk11_sampler.h"

#include <utility>

#include "sampler/chances.h"

namespace perfgap::jvm {
namespace {

struct SampledObject {
    uint64_t end = 0;  // in the bytes that its thread has allocated
    uint64_t bytes = 0;
    uint64_t distance = 0;  // from the one before
    bool marked = false;
};

thread_local SampledObject last_sampled;

}  // namespace

Jdk11Sampler::Jdk11Sampler(const VmStructs& structs, const HotSpotThreads& threads) : threads_(threads) {
    Layout layout(structs);
    top_at_ = layout("Thread", "_tlab") + layout("ThreadLocalAllocBuffer", "_top");
    end_at_ = layout("Thread", "_tlab") + layout("ThreadLocalAllocBuffer", "_end");
    knows_buffer_ = layout.complete();
}

double Jdk11Sampler::on_sample(jobject object, uint64_t bytes, uint64_t interval) const {
    const uintptr_t thread = threads_.current();
    if (thread == 0 || !knows_buffer_) return sampler::chance_of_object(bytes, interval);
    const uint64_t end = threads_.allocated_by(thread), distance = end - bytes - last_sampled.end;
    const bool outside = mark_if_outside_buffer(thread, object, bytes);
    const SampledObject last = std::exchange(last_sampled, {end, bytes, distance, outside});
    // The object that meets the mark is charged with the whole of the gap that was cut short, which is the distance
    // covered and an exponential rest. That rest alone reaches the next sample point half the time.
    if (last.marked && distance == 0 && !outside)
        return (1 + sampler::chance_of_object(last.distance + bytes, interval)) / 2;
    return sampler::chance_after_credit(bytes, interval, last.bytes, distance);
}

// A buffer that ends at its top is a state that the JVM makes itself. The next allocation takes the slow path, which
// restores the true end and marks the next sample point. A collection may take the buffer away meanwhile; it clears
// the end, and the exchange then fails. Only this thread could get a new one.
bool Jdk11Sampler::mark_if_outside_buffer(uintptr_t thread, jobject object, uint64_t bytes) const {
    auto* end = reinterpret_cast<uintptr_t*>(thread + end_at_);
    uintptr_t seen_end = __atomic_load_n(end, __ATOMIC_ACQUIRE);
    const uintptr_t top = __atomic_load_n(reinterpret_cast<uintptr_t*>(thread + top_at_), __ATOMIC_ACQUIRE);
    const uintptr_t address = __atomic_load_n(reinterpret_cast<uintptr_t*>(object), __ATOMIC_ACQUIRE);
    if (top == 0 || seen_end <= top || address + bytes == top) return false;
    return __atomic_compare_exchange_n(end, &seen_end, top, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

}  // namespace perfgap::jvm
