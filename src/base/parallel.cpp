#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/cgroups.h"

namespace perfgap {

size_t usable_cpus() {
    static const std::optional<double> quota = cpu_quota();
    cpu_set_t allowed;
    const size_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : std::max(1U, std::thread::hardware_concurrency());
    return quota ? std::min(cpus, static_cast<size_t>(std::ceil(*quota))) : cpus;
}

void parallel_for(size_t count, const std::function<void(size_t)>& body) {
    std::atomic<size_t> next = 0;
    std::mutex failure_lock;
    std::exception_ptr failure;
    size_t failed_index = count;
    const auto work = [&] {
        for (size_t index = next++; index < count; index = next++) {
            try {
                body(index);
            } catch (...) {
                next = count;
                const std::lock_guard lock(failure_lock);
                if (index < failed_index) failure = std::current_exception();
                failed_index = std::min(failed_index, index);
            }
        }
    };
    {
        std::vector<std::jthread> others;
        for (size_t i = 1; i < std::min(count, usable_cpus()); ++i) others.emplace_back(work);
        work();
    }
    if (failure) std::rethrow_exception(failure);
}

void parallel_then_in_order(size_t count, size_t most_ahead,
                            const std::function<std::function<void()>(size_t)>& prepare) {
    std::atomic<size_t> next = 0;
    std::mutex lock;
    std::condition_variable changed;
    size_t turn = 0;
    std::exception_ptr failure;
    parallel_for(std::min(count, most_ahead), [&](size_t) {
        for (size_t index = next++; index < count; index = next++) {
            std::function<void()> finish;
            try {
                finish = prepare(index);
            } catch (...) {
                finish = [thrown = std::current_exception()] { std::rethrow_exception(thrown); };
            }
            std::unique_lock held(lock);
            changed.wait(held, [&] { return turn == index; });
            try {
                if (!failure) finish();
            } catch (...) {
                failure = std::current_exception();
                next = count;
            }
            ++turn;
            changed.notify_all();
        }
    });
    if (failure) std::rethrow_exception(failure);
}

}  // namespace perfgap
