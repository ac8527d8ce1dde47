#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "sampler/system.h"

namespace perfgap::sampler {

// What the thread that writes is to do. Each includes those before it.
enum class Turn { routine, after_collection, chunk };

// Lets any thread end the sleep of the one that writes. Not for a signal handler.
class Wakeup {
public:
    void call(Turn turn = Turn::chunk) {
        const std::lock_guard lock(mutex_);
        if (wanted_ == Turn::routine) changed_.notify_one();
        wanted_ = std::max(wanted_, turn);
    }

    // The most that it was called for, or `routine` if the time came first.
    Turn sleep_until(int64_t time) {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, std::chrono::nanoseconds(time - now()), [&] { return wanted_ != Turn::routine; });
        return std::exchange(wanted_, Turn::routine);
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    Turn wanted_ = Turn::routine;
};

}  // namespace perfgap::sampler
