#pragma once

#include <atomic>
#include <memory>

#include "sampler/objects/live_table.h"

namespace perfgap::sampler {

// Sampled memory outside the heap. Whoever sees it freed says so here.
struct HeldBlock {
    StackBounds stack;                // if it is a thread's
    std::atomic<uint64_t> bytes = 0;  // unless it has the size that it was sampled with
    std::atomic<bool> has_ended = false;
};

inline void end_block(const std::shared_ptr<HeldBlock>& block) {
    if (block != nullptr) block->has_ended = true;
}

// For a sample. No weak reference equals it.
uintptr_t new_handle(std::shared_ptr<HeldBlock> block);
void release_block(uintptr_t handle);

// Those of such blocks, and a runtime's own.
class AllHandles final : public WeakHandles {
public:
    explicit AllHandles(WeakHandles& of_runtime) : of_runtime_(of_runtime) {}

    std::optional<uintptr_t> find(uintptr_t handle) override;
    void release(uintptr_t handle) override;
    bool refresh(uintptr_t handle, recording::Pick& pick) override;

private:
    WeakHandles& of_runtime_;
};

}  // namespace perfgap::sampler
