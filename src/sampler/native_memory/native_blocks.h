#pragma once

#include <map>

#include "sampler/objects/block_table.h"
#include "sampler/objects/held_blocks.h"
#include "sampler/output/wakeup.h"
#include "sampler/stacks/unwind.h"

namespace perfgap::sampler {

class CpuSampler;

// The sampled blocks from malloc and mmap, from their stacks to their end. Threads share one, which is never destroyed.
// Nothing here may call a function of the C library that allocates, nor wait for the thread that writes.
class NativeBlocks {
public:
    struct Allocation {
        uintptr_t address;
        uint64_t bytes;
        double chance;
        Registers caller;
        bool is_mapping;
    };

    NativeBlocks(CpuSampler& stacks, Wakeup& writer) : stacks_(stacks), writer_(writer) {}

    void on_sampled(const Allocation& allocation);

    // These two come before the memory is given back, after which another thread may get its address.
    bool may_hold(uintptr_t address) { return table_of(address).may_hold(address); }
    void on_freed(uintptr_t address);
    void on_unmapped(uintptr_t address, uint64_t bytes);

    // As mremap. It cannot be seen whether a mapping is of a file, so only one that was sampled goes on being.
    void* remap(void* start, size_t old_bytes, size_t bytes, int flags, void* target);

    // After a collection, until the runtime's cleaners have stopped freeing what it found dead, or for two seconds.
    void await_cleaners(int64_t collection_began);

private:
    struct Block : HeldBlock {
        int64_t born = 0;
    };
    struct Piece {
        uintptr_t end;
        std::shared_ptr<Block> block;
    };

    BlockTable<Block>& table_of(uintptr_t address) { return tables_[(address >> 4 ^ address >> 12) % tables_.size()]; }
    void end(const std::shared_ptr<Block>& block);
    // These three need `mutex_`.
    std::map<uintptr_t, Piece>::iterator first_piece_past(uintptr_t address);
    void add_mapping(uintptr_t address, uint64_t bytes, std::shared_ptr<Block> block);
    void cut_mappings(uintptr_t address, uint64_t bytes);

    CpuSampler& stacks_;
    Wakeup& writer_;
    std::array<BlockTable<Block>, 16> tables_;
    std::atomic<uint64_t> sampled_ = 0, cleaned_ = 0;
    std::atomic<int64_t> collection_began_ = 0;

    std::mutex mutex_;                   // for those below
    std::map<uintptr_t, Piece> pieces_;  // what is left of the mappings, by where it begins
    size_t next_tidying_ = 0;
};

}  // namespace perfgap::sampler
