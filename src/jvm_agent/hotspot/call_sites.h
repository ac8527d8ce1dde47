#pragma once

#include <array>
#include <atomic>
#include <span>

#include "sampler/runtime_adapter.h"

namespace perfgap::jvm {

// Remembers which methods are running at a call in compiled code. Reading that from the JVM's tables misses the CPU's
// cache a dozen times and more. Safe in a signal handler: a thread that meets another at an entry does without it.
class CallSites {
public:
    // The id tells apart the compilations that have had one address.
    struct Key {
        uintptr_t pc;
        uint32_t compile_id;
    };

    // Fills in the address and position of the frames, and returns their number; 0 if they are unknown or too many.
    size_t recall(Key key, std::span<sampler::RawFrame> out) const {
        constexpr auto relaxed = std::memory_order_relaxed;
        const Entry& entry = entries_[index_of(key)];
        const uint32_t version = entry.version.load(std::memory_order_acquire);
        const size_t count = entry.count.load(relaxed);
        const bool matches = entry.pc.load(relaxed) == key.pc && entry.compile_id.load(relaxed) == key.compile_id;
        if (version % 2 != 0 || !matches || count > out.size()) return 0;
        for (size_t i = 0; i < count; ++i)
            out[i] = {.position = entry.positions[i].load(relaxed), .address = entry.methods[i].load(relaxed)};
        std::atomic_thread_fence(std::memory_order_acquire);
        return entry.version.load(relaxed) == version ? count : 0;
    }

    void remember(Key key, std::span<const sampler::RawFrame> frames) {
        constexpr auto relaxed = std::memory_order_relaxed;
        Entry& entry = entries_[index_of(key)];
        uint32_t version = entry.version.load(relaxed) & ~1U;
        if (frames.size() > most_frames || !entry.version.compare_exchange_strong(version, version + 1)) return;
        std::atomic_thread_fence(std::memory_order_release);
        entry.pc.store(key.pc, relaxed);
        entry.compile_id.store(key.compile_id, relaxed);
        entry.count.store(frames.size(), relaxed);
        for (size_t i = 0; i < frames.size(); ++i) {
            entry.positions[i].store(frames[i].position, relaxed);
            entry.methods[i].store(frames[i].address, relaxed);
        }
        entry.version.store(version + 2, std::memory_order_release);
    }

private:
    static constexpr size_t most_frames = 11;
    static constexpr int index_bits = 11;

    struct alignas(64) Entry {
        std::atomic<uint32_t> version, compile_id;  // the version is odd while the entry is being written
        std::atomic<uintptr_t> pc;
        std::atomic<uint16_t> count;
        std::array<std::atomic<uint16_t>, most_frames> positions;
        std::array<std::atomic<uintptr_t>, most_frames> methods;
    };

    static size_t index_of(Key key) { return key.pc * 0x9e3779b97f4a7c15 >> (64 - index_bits); }

    std::array<Entry, 1 << index_bits> entries_{};
};

}  // namespace perfgap::jvm
