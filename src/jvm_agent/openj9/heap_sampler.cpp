#include "jvm_agent/openj9/heap_sampler.h"

#include <algorithm>

#include "sampler/objects/chances.h"

namespace perfgap::jvm::openj9 {
namespace {

// The rest of a thread's buffer when it was last marked. The point may lie beyond it.
struct MarkedBuffer {
    uintptr_t begin = 0, end = 0, point = 0;
};
thread_local MarkedBuffer marked_buffer;

// A shortcut may always decline, and its caller then takes the full path.
void* closed_shortcut() { return nullptr; }

uintptr_t load_shared(uintptr_t address) {
    return __atomic_load_n(reinterpret_cast<uintptr_t*>(address), __ATOMIC_ACQUIRE);
}

}  // namespace

HeapSampler::HeapSampler(const Ddr& ddr, const Vm& vm) : vm_(vm), random_(sampler::now()) {
    Facts facts(ddr);
    next_at_ = facts("J9VMThread", "heapAlloc");
    end_at_ = facts("J9VMThread", "heapTop");
    true_end_at_ = facts("J9VMThread", "allocateThreadLocalHeap") + facts("J9ModronThreadLocalHeap", "realHeapTop");
    shortcuts_at_ = {facts("J9MemoryManagerFunctions", "J9AllocateObjectNoGC"),
                     facts("J9MemoryManagerFunctions", "J9AllocateIndexableObjectNoGC")};
    other_shortcuts_.fill(reinterpret_cast<uintptr_t>(closed_shortcut));
    known_ = facts.complete() && vm.is_known();
}

void HeapSampler::swap_shortcuts() {
    for (size_t i = 0; i < shortcuts_at_.size(); ++i) {
        auto* slot = reinterpret_cast<uintptr_t*>(vm_.gc_functions() + shortcuts_at_[i]);
        other_shortcuts_[i] = __atomic_exchange_n(slot, other_shortcuts_[i], __ATOMIC_RELAXED);
    }
}

void HeapSampler::begin(jvmtiEnv& jvmti, uint64_t interval) {
    interval_ = interval;
    swap_shortcuts();
    jvmti.SetHeapSamplingInterval(0);
}

// The JVM has stopped sampling when the event was disabled.
void HeapSampler::end(jvmtiEnv& /*jvmti*/) { swap_shortcuts(); }

double HeapSampler::on_report(JNIEnv& jni, jobject object, uint64_t bytes) {
    if (interval_ == 0) return 1;
    const uintptr_t address = load_shared(reinterpret_cast<uintptr_t>(object));
    const double chance = sampler::chance_of_object(bytes, interval_);
    const bool is_in_buffer = address >= marked_buffer.begin && address < marked_buffer.end;
    const bool is_sample = is_in_buffer ? marked_buffer.point - address < bytes : random_.happens(chance);
    move_early_end(reinterpret_cast<uintptr_t>(&jni));
    return is_sample ? chance : 0;
}

// Points have no memory, so each report draws a new one.
//
// Any end up to the true one is valid. A collection may take the buffer away meanwhile, and its first step is to write
// the true end back. If that comes first the exchange fails, since no true end is odd, and otherwise it undoes it.
void HeapSampler::move_early_end(uintptr_t thread) {
    marked_buffer = {};
    const uintptr_t next = load_shared(thread + next_at_), true_end = load_shared(thread + true_end_at_);
    if (true_end <= next) return;
    uintptr_t early_end = next + 1;
    const uintptr_t point = next + random_.exponential(interval_);
    const uintptr_t new_end = std::min(point & ~(sizeof(uintptr_t) - 1), true_end);
    if (__atomic_compare_exchange_n(reinterpret_cast<uintptr_t*>(thread + end_at_), &early_end, new_end, false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        marked_buffer = {next, true_end, point};
    }
}

}  // namespace perfgap::jvm::openj9
