#pragma once

#include <jvmti.h>

#include <map>

#include "jvm_agent/event_stacks.h"
#include "sampler/objects/block_table.h"
#include "sampler/objects/chances.h"
#include "sampler/objects/pace.h"
#include "sampler/output/event_queue.h"

namespace perfgap::jvm {

// Samples direct buffers and thread stacks, and knows which of them are still there. Threads share one.
class OffHeap {
public:
    OffHeap(const HotSpotThreads& threads, EventStacks& stacks, sampler::EventQueue& queue)
        : threads_(threads), stacks_(stacks), queue_(queue) {}

    void begin(const recording::EventSettings& settings);

    // For the memory of Unsafe, from which direct buffers, Netty and arenas take theirs.
    void on_allocated(jvmtiEnv& jvmti, uintptr_t address, uint64_t bytes);
    void on_freed(uintptr_t address) { end_block(buffers_.take(address)); }

    // The first runs on the thread that starts another, within the JVM. The key is to be new, and the same for both.
    void on_thread_create(uint64_t key);
    void on_thread_start(uint64_t key, std::string_view type);
    void on_thread_end();

    // For the handles in its samples, which no weak reference equals.
    static bool is_own(uintptr_t handle) { return (handle & own_mark) != 0; }
    static bool is_held(uintptr_t handle);
    static void measure(uintptr_t handle, recording::Pick& pick);
    static void release(uintptr_t handle);

private:
    struct Block {
        sampler::StackBounds stack;  // if it is a thread's
        std::atomic<bool> has_ended = false;
    };
    using Handle = std::shared_ptr<Block>;
    struct Starter {
        sampler::RawSample sample;
        std::vector<sampler::RawFrame> frames;
    };

    static constexpr uintptr_t own_mark = uintptr_t{1} << 63;

    static Handle* handle_of(uintptr_t handle) { return reinterpret_cast<Handle*>(handle & ~own_mark); }
    static void end_block(const Handle& block);
    void push(sampler::RawSample sample, std::span<const sampler::RawFrame> frames, std::string_view type,
              Handle block);

    const HotSpotThreads& threads_;
    EventStacks& stacks_;
    sampler::EventQueue& queue_;
    sampler::Random random_{recording::scramble(sampler::now())};
    sampler::Pace pace_;
    sampler::RateLimit thread_limit_{100};
    sampler::BlockTable<Block> buffers_, started_;
    std::mutex mutex_;  // for the one below
    std::map<uint64_t, Starter> starters_;
};

// After a collection, until the JDK has freed the direct buffers that it found dead, or for two seconds.
void await_cleaners(JNIEnv& jni);

}  // namespace perfgap::jvm
