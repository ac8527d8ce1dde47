#include "sampler/objects/held_blocks.h"

#include "sampler/memory/mappings.h"

namespace perfgap::sampler {
namespace {

constexpr uintptr_t block_mark = uintptr_t{1} << 63;

bool is_of_block(uintptr_t handle) { return (handle & block_mark) != 0; }

std::shared_ptr<HeldBlock>* holder_of(uintptr_t handle) {
    return reinterpret_cast<std::shared_ptr<HeldBlock>*>(handle & ~block_mark);
}

}  // namespace

uintptr_t new_handle(std::shared_ptr<HeldBlock> block) {
    return reinterpret_cast<uintptr_t>(new std::shared_ptr(std::move(block))) | block_mark;
}

void release_block(uintptr_t handle) { delete holder_of(handle); }

std::optional<uintptr_t> AllHandles::find(uintptr_t handle) {
    if (!is_of_block(handle)) return of_runtime_.find(handle);
    return (*holder_of(handle))->has_ended ? std::nullopt : std::optional<uintptr_t>(0);
}

void AllHandles::release(uintptr_t handle) {
    return is_of_block(handle) ? release_block(handle) : of_runtime_.release(handle);
}

bool AllHandles::refresh(uintptr_t handle, recording::Pick& pick) {
    if (!is_of_block(handle)) return of_runtime_.refresh(handle, pick);
    const HeldBlock& block = **holder_of(handle);
    if (block.has_ended) return false;
    const uint64_t bytes =
        block.stack.high != 0 ? resident_bytes({block.stack.low, block.stack.high}) : block.bytes.load();
    if (bytes != 0) pick.amount = bytes;
    return true;
}

}  // namespace perfgap::sampler
