#include "jvm_agent/waits/waiters.h"

namespace perfgap::jvm {

void Waiters::add_current(uintptr_t record) {
    const pid_t tid = sampler::current_tid();
    if (!has_key_ || record == 0 || current() != nullptr || !sampler::ThreadTable<Waiter>::has_room_for(tid)) return;
    const std::lock_guard lock(mutex_);
    if (unused_.empty()) unused_.push_back(&all_.emplace_back());
    Waiter* waiter = unused_.back();
    if (pthread_setspecific(key_, waiter) != 0) return;
    unused_.pop_back();
    waiter->record = record;
    waiter->tid = tid;
    by_tid_.set(tid, waiter);
}

void Waiters::remove_current() {
    Waiter* waiter = current();
    if (waiter == nullptr) return;
    pthread_setspecific(key_, nullptr);
    unlist(*waiter);  // it may have been cancelled within a wait
    const std::lock_guard lock(mutex_);
    by_tid_.set(waiter->tid.exchange(0), nullptr);
    waiter->since = 0;
    waiter->mounted = waiter->ended_virtual = 0;
    waiter->is_announced = waiter->is_in_call = false;
    waiter->usage = {};
    unused_.push_back(waiter);
}

Waiters::Bucket& Waiters::bucket_of(const void* condition) {
    alignas(64) static constinit std::array<Bucket, 1 << bucket_bits> buckets{};
    return buckets[reinterpret_cast<uintptr_t>(condition) * 0x9e3779b97f4a7c15 >> (64 - bucket_bits)];
}

void Waiters::list(Waiter& waiter, const void* condition) {
    waiter.condition.store(condition, std::memory_order_relaxed);
    for (std::atomic<Waiter*>& place : bucket_of(condition)) {
        Waiter* none = nullptr;
        if (place.load(std::memory_order_relaxed) == nullptr && place.compare_exchange_strong(none, &waiter)) return;
    }
}

void Waiters::unlist(Waiter& waiter) {
    for (std::atomic<Waiter*>& place : bucket_of(waiter.condition)) {
        if (place.load(std::memory_order_relaxed) == &waiter) place.store(nullptr, std::memory_order_release);
    }
    waiter.condition.store(nullptr, std::memory_order_relaxed);
}

}  // namespace perfgap::jvm
