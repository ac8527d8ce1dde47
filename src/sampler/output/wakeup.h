#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "sampler/system.h"

namespace perfgap::sampler {

// Lets any thread end the sleep of the one that writes. Not for a signal handler.
class Wakeup {
public:
    void call() {
        const std::lock_guard lock(mutex_);
        if (!std::exchange(called_, true)) changed_.notify_one();
    }

    // True if it was called, and false if the time came first.
    bool sleep_until(int64_t time) {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, std::chrono::nanoseconds(time - now()), [&] { return called_; });
        return std::exchange(called_, false);
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool called_ = false;
};

}  // namespace perfgap::sampler
