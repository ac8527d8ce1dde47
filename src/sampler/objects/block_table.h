#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "recording/encoding.h"

namespace perfgap::sampler {

// The sampled blocks of native memory by their addresses, until they are freed. Threads may share one. Looking for a
// block that was not sampled seldom takes a lock.
template <typename Block>
class BlockTable {
public:
    // Returns the block that had this address, if its end went unseen.
    std::shared_ptr<Block> add(uintptr_t address, std::shared_ptr<Block> block) {
        const std::lock_guard lock(mutex_);
        if (blocks_.size() >= next_tidying_) drop_the_unwanted();
        const auto [entry, is_new] = blocks_.try_emplace(address);
        if (is_new) ++count_of(address);
        return std::exchange(entry->second, std::move(block));
    }

    bool may_hold(uintptr_t address) { return count_of(address).load(std::memory_order_relaxed) != 0; }

    // Null unless it is there.
    std::shared_ptr<Block> take(uintptr_t address) {
        if (!may_hold(address)) return nullptr;
        const std::lock_guard lock(mutex_);
        auto entry = blocks_.extract(address);
        if (entry.empty()) return nullptr;
        --count_of(address);
        return std::move(entry.mapped());
    }

private:
    static constexpr size_t least_tidied = 1024;

    std::atomic<uint16_t>& count_of(uintptr_t address) {
        return counts_[recording::scramble(address) % counts_.size()];
    }

    void drop_the_unwanted() {
        std::erase_if(blocks_, [&](const auto& entry) {
            if (entry.second.use_count() > 1) return false;
            --count_of(entry.first);
            return true;
        });
        next_tidying_ = least_tidied + 2 * blocks_.size();
    }

    std::array<std::atomic<uint16_t>, 1 << 15> counts_{};
    std::mutex mutex_;  // for those below
    std::unordered_map<uintptr_t, std::shared_ptr<Block>> blocks_;
    size_t next_tidying_ = least_tidied;
};

}  // namespace perfgap::sampler
