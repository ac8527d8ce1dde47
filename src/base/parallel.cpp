#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace perfgap {

size_t usable_cpus() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::max(1U, std::thread::hardware_concurrency());
    return CPU_COUNT(&allowed);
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

}  // namespace perfgap
