#pragma once

#include <jvmti.h>

#include <map>

#include "jvm_agent/event_stacks.h"
#include "sampler/objects/block_table.h"
#include "sampler/objects/chances.h"
#include "sampler/objects/held_blocks.h"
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

private:
    using Handle = std::shared_ptr<sampler::HeldBlock>;
    struct Starter {
        sampler::RawSample sample;
        std::vector<sampler::RawFrame> frames;
    };

    void push(sampler::RawSample sample, std::span<const sampler::RawFrame> frames, std::string_view type,
              Handle block);

    const HotSpotThreads& threads_;
    EventStacks& stacks_;
    sampler::EventQueue& queue_;
    sampler::Random random_{recording::scramble(sampler::now())};
    sampler::Pace pace_;
    sampler::RateLimit thread_limit_{100};
    sampler::BlockTable<sampler::HeldBlock> buffers_, started_;
    std::mutex mutex_;  // for the one below
    std::map<uint64_t, Starter> starters_;
};

// After a collection, until the JDK has freed the direct buffers that it found dead, or for two seconds.
void await_cleaners(JNIEnv& jni);

}  // namespace perfgap::jvm
