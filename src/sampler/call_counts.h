#pragma once

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "recording/suspects.h"
#include "recording/writer.h"

namespace perfgap::sampler {

// How often each of some methods was called. A method is known by its place among the names. Any thread may use it.
class CallCounts {
public:
    explicit CallCounts(std::vector<std::string> names) : names_(std::move(names)) {}

    const std::vector<std::string>& names() const { return names_; }

    // Threads that give different keys seldom share a cache line.
    void add(size_t method, uintptr_t thread_key = 0) {
        stripes_[recording::scramble(thread_key) % stripes_.size()].calls[method].fetch_add(1,
                                                                                            std::memory_order_relaxed);
    }

    // For a method of which some calls are missed.
    void give_up(size_t method) { given_up_[method] = true; }
    void give_up_all();

    void start_again();
    void report(recording::Writer& writer) const;

private:
    struct alignas(64) Stripe {
        std::array<std::atomic<uint64_t>, recording::most_counted> calls{};
    };

    std::array<Stripe, 256> stripes_;
    const std::vector<std::string> names_;
    std::array<std::atomic<bool>, recording::most_counted> given_up_{};
};

}  // namespace perfgap::sampler
