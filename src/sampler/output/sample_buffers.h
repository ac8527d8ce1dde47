#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <vector>

#include "sampler/runtime_adapter.h"
#include "sampler/system.h"

namespace perfgap::sampler {

// A weak reference, and where its object lay when it was last seen; 0 if that is unknown.
struct ObjectPlace {
    uintptr_t handle = 0;
    uintptr_t address = 0;
};

// What a sample of the event `wall` tells of its thread.
enum class WallFact : uint8_t {
    look,             // where it is; for a runtime that cannot follow waits
    wait,             // it has waited for `weight`, until `time`
    unfinished_wait,  // the same, and it goes on waiting
    wake,             // it ends others' waits or starts a thread, and those have the same `wake_key`
    start,            // it has started
    end,              // it ends, and has waited for a CPU for `weight` in all
};

struct RawSample {
    int64_t time = 0;
    uint64_t weight = 0;  // nanoseconds, or an object's bytes
    double chance = 1;
    ObjectPlace object;  // if it is to be followed until it dies
    uintptr_t generated_pc = 0;
    uint64_t virtual_thread = 0;  // its number, if the sample is of one and not of `tid`
    uint64_t wake_key = 0;        // from EventQueue::new_wake_key, or 0
    uint32_t count = 1;
    pid_t tid = 0;
    Event event = Event::cpu;
    WallFact fact = WallFact::look;
    WaitKind wait_kind = WaitKind::io;
    ThreadRole role = ThreadRole::application;
    uint8_t counter = 0;       // which of the recording's perf events it is of, from 1
    ThreadName thread_name{};  // the kernel's; may be empty if the runtime knows its threads
    uint32_t stratum = 0;      // see AllocationWindows
    uint32_t frames = 0;       // so many RawFrames follow it in the buffer
    uint32_t type_size = 0;    // and then so many bytes that name a type
};

// Of a sample that `drain` is visiting.
inline std::string_view type_of(const RawSample& sample) {
    return {reinterpret_cast<const char*>(&sample + 1) + sample.frames * sizeof(RawFrame), sample.type_size};
}

// Carries samples from signal handlers to the thread that writes them. A handler takes any lane that is free, so it
// never waits. Each lane has two buffers that are swapped and refilled from the start, which keeps most pages
// untouched. Those that a burst touched go back to the system after it.
class SampleBuffers {
public:
    class Lane {
    public:
        // Room to walk a stack in, which may be too large for the thread's own.
        std::span<RawFrame, max_stack_frames> scratch() const {
            return std::span<RawFrame, max_stack_frames>(scratch_, max_stack_frames);
        }
        // The stack is `top` followed by `rest`. False if the buffer is full.
        bool push(RawSample sample, std::span<const RawFrame> top, std::span<const RawFrame> rest,
                  std::string_view type = {});
        void release() { lock_.unlock(); }

    private:
        friend class SampleBuffers;
        void trim_spare(size_t used);

        alignas(64) SpinLock lock_;
        RawFrame* scratch_ = nullptr;
        char* filling_ = nullptr;
        char* spare_ = nullptr;
        size_t used_ = 0, capacity_ = 0;
        size_t touched_of_filling_ = 0, touched_of_spare_ = 0;
    };

    SampleBuffers();  // sized for this machine
    SampleBuffers(size_t lanes, size_t bytes_per_buffer);
    SampleBuffers(const SampleBuffers&) = delete;
    ~SampleBuffers();

    // Null if all lanes are taken. Safe in a signal handler.
    Lane* acquire(size_t preferred);

    AddressRange place() const {
        return {reinterpret_cast<uintptr_t>(memory_), reinterpret_cast<uintptr_t>(memory_) + (memory_ ? size_ : 0)};
    }

    void count_lost(uint64_t samples) { lost_ += samples; }
    uint64_t lost() const { return lost_; }

    // For one thread at a time.
    void drain(const SampleVisitor& visit);

private:
    size_t size_;
    char* memory_;
    std::vector<Lane> lanes_;
    std::atomic<uint64_t> lost_ = 0;
};

}  // namespace perfgap::sampler
