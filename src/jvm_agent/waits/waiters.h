#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "sampler/random.h"
#include "sampler/runtime_adapter.h"
#include "sampler/system.h"
#include "sampler/timers/thread_table.h"

namespace perfgap::jvm {

// What is known of one platform thread's waiting. Its memory is never freed, so others may look at it at any time.
struct Waiter {
    std::atomic<pid_t> tid = 0;  // 0 while it belongs to no thread
    uintptr_t record = 0;        // its `JavaThread*` or `J9VMThread*`

    // `since` is 0 while it does not wait. The thread that writes moves it on from `began` when it cuts the wait.
    std::atomic<int64_t> began = 0, since = 0;
    std::atomic<sampler::WaitKind> kind{};
    std::atomic<double> draw = 0;  // the wait is taken if its chance is above this
    std::atomic<const void*> condition = nullptr;
    std::atomic<uint64_t> wake_key = 0;
    std::atomic<uint64_t> mounted = 0;       // the number of the virtual thread that it carries
    std::atomic<bool> is_announced = false;  // a hook of Java's own will end the wait

    // The rest is for the thread itself.
    bool is_in_call = false;
    uint64_t ended_virtual = 0;  // the carrier tells those who join a virtual thread after that has left
    sampler::Random random{sampler::now() ^ reinterpret_cast<uintptr_t>(this)};
    struct Usage {
        int64_t time = 0, cpu = 0, switches = 0;
    } usage;  // `time` is 0 if the thread may have blocked since
};

// The Waiters of the threads that run Java.
class Waiters {
public:
    bool begin() { return has_key_ = pthread_key_create(&key_, nullptr) == 0; }

    // These two run on the thread they concern.
    void add_current(uintptr_t record);
    void remove_current();

    // These are safe in a signal handler, and give null for any other thread.
    Waiter* current() const { return has_key_ ? static_cast<Waiter*>(pthread_getspecific(key_)) : nullptr; }
    const Waiter* find(pid_t tid) const { return by_tid_.find(tid); }

    // No thread ends meanwhile, so `visit` must not call the JVM.
    template <typename Visit>
    void for_each(const Visit& visit) {
        const std::lock_guard lock(mutex_);
        for (Waiter& waiter : all_) {
            if (waiter.tid != 0) visit(waiter);
        }
    }

    // Around a wait on a condition variable, so that whoever signals it finds the waiter. Among very many, some are
    // not found.
    static void list(Waiter& waiter, const void* condition);
    static void unlist(Waiter& waiter);
    template <typename Visit>
    static void for_each_on(const void* condition, const Visit& visit) {
        for (const std::atomic<Waiter*>& place : bucket_of(condition)) {
            Waiter* waiter = place.load(std::memory_order_acquire);
            if (waiter != nullptr && waiter->condition == condition) visit(*waiter);
        }
    }

private:
    static constexpr unsigned bucket_bits = 11;
    using Bucket = std::array<std::atomic<Waiter*>, 8>;

    static Bucket& bucket_of(const void* condition);

    pthread_key_t key_{};
    std::atomic<bool> has_key_ = false;

    std::mutex mutex_;  // for changes of those below
    sampler::ThreadTable<Waiter> by_tid_;
    std::deque<Waiter> all_;
    std::vector<Waiter*> unused_;
};

}  // namespace perfgap::jvm
