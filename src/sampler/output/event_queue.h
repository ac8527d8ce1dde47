#pragma once

#include <sched.h>

#include "sampler/output/sample_buffers.h"
#include "sampler/output/wakeup.h"

namespace perfgap::sampler {

// Carries the samples that threads take of their own allocations, waits and exceptions to the thread that writes.
// Unlike a signal handler, such a thread can wait for room, and a lost sample would bias a total.
class EventQueue {
public:
    explicit EventQueue(Wakeup& writer) : writer_(writer) {}

    bool is_open() const { return open_.load(std::memory_order_relaxed); }
    void set_open(bool open) { open_ = open; }

    // False if the sample was not taken. If the writer makes no room within half a second, samples are counted as
    // lost, without waiting, until it does.
    bool push(const RawSample& sample, std::span<const RawFrame> frames, std::string_view type);
    // For a caller that must not wait or allocate. `walk` gets room for the frames, and returns those to be taken.
    // A sample that finds no room is counted as lost.
    template <typename WalkStack>
    bool push_at_once(const RawSample& sample, std::string_view type, const WalkStack& walk) {
        SampleBuffers::Lane* lane = buffers_.acquire(sched_getcpu());
        const bool pushed = lane != nullptr && lane->push(sample, walk(lane->scratch()), {}, type);
        if (lane != nullptr) lane->release();
        if (!pushed) buffers_.count_lost(1);
        return pushed;
    }

    uint64_t new_wake_key() { return wake_keys_.fetch_add(1, std::memory_order_relaxed) + 1; }

    void drain(const SampleVisitor& visit);
    AddressRange place() const { return buffers_.place(); }
    uint64_t lost() const { return buffers_.lost(); }

private:
    Wakeup& writer_;
    SampleBuffers buffers_;
    std::atomic<uint64_t> wake_keys_ = 0;
    std::atomic<bool> open_ = false, writer_is_stuck_ = false;
};

}  // namespace perfgap::sampler
