#include "sampler/native_memory/native_blocks.h"

#include "sampler/timers/cpu_sampler.h"

namespace perfgap::sampler {
namespace {

constexpr uint64_t samples_per_hurry = 512;

uint64_t in_whole_pages(uint64_t bytes) {
    const uint64_t page = getpagesize();
    return (bytes + page - 1) / page * page;
}

}  // namespace

void NativeBlocks::on_sampled(const Allocation& allocation) {
    const auto block = std::make_shared<Block>();
    block->born = now();
    const uintptr_t handle = new_handle(block);
    if (!stacks_.sample_caller(allocation.caller, {.weight = allocation.bytes,
                                                   .chance = allocation.chance,
                                                   .object = {.handle = handle},
                                                   .event = Event::malloc})) {
        return release_block(handle);
    }
    if (allocation.is_mapping) {
        const std::lock_guard lock(mutex_);
        cut_mappings(allocation.address, allocation.bytes);  // an end may have gone unseen
        add_mapping(allocation.address, allocation.bytes, block);
    } else {
        end(table_of(allocation.address).add(allocation.address, block));
    }
    if (++sampled_ % samples_per_hurry == 0) writer_.call();
}

void NativeBlocks::end(const std::shared_ptr<Block>& block) {
    if (block == nullptr) return;
    block->has_ended = true;
    if (block->born < collection_began_) ++cleaned_;
}

void NativeBlocks::on_freed(uintptr_t address) { end(table_of(address).take(address)); }

std::map<uintptr_t, NativeBlocks::Piece>::iterator NativeBlocks::first_piece_past(uintptr_t address) {
    const auto next = pieces_.upper_bound(address);
    return next != pieces_.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

void NativeBlocks::add_mapping(uintptr_t address, uint64_t bytes, std::shared_ptr<Block> block) {
    if (pieces_.size() >= next_tidying_) {
        std::erase_if(pieces_, [](const auto& piece) { return piece.second.block.use_count() == 1; });
        next_tidying_ = 1024 + 2 * pieces_.size();
    }
    block->bytes += in_whole_pages(bytes);
    pieces_.emplace(address, Piece{address + in_whole_pages(bytes), std::move(block)});
}

void NativeBlocks::cut_mappings(uintptr_t address, uint64_t bytes) {
    const uintptr_t past = address + in_whole_pages(bytes);
    for (auto next = first_piece_past(address); next != pieces_.end() && next->first < past;) {
        const auto [begin, piece] = *next;
        next = pieces_.erase(next);
        if (begin < address) pieces_.emplace(begin, Piece{address, piece.block});
        if (piece.end > past) pieces_.emplace(past, piece);
        piece.block->bytes -= std::min(piece.end, past) - std::max(begin, address);
        if (piece.block->bytes == 0) end(piece.block);
    }
}

void NativeBlocks::on_unmapped(uintptr_t address, uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    cut_mappings(address, bytes);
}

void* NativeBlocks::remap(void* start, size_t old_bytes, size_t bytes, int flags, void* target) {
    const auto address = reinterpret_cast<uintptr_t>(start);
    std::unique_lock lock(mutex_);
    const auto piece = first_piece_past(address);
    const std::shared_ptr<Block> block =
        piece != pieces_.end() && piece->first <= address ? piece->second.block : nullptr;
    if (block == nullptr) lock.unlock();
    void* const moved = mremap(start, old_bytes, bytes, flags, target);
    if (block == nullptr || moved == MAP_FAILED) return moved;
    ++block->bytes;  // so that it does not end in between
    cut_mappings(address, old_bytes);
    cut_mappings(reinterpret_cast<uintptr_t>(moved), bytes);
    add_mapping(reinterpret_cast<uintptr_t>(moved), bytes, block);
    --block->bytes;
    return moved;
}

void NativeBlocks::await_cleaners(int64_t collection_began) {
    constexpr useconds_t quiet_time = 20'000;
    collection_began_ = collection_began;
    const int64_t deadline = now() + 2'000'000'000;
    for (uint64_t seen = cleaned_ + 1; std::exchange(seen, cleaned_) != seen && now() < deadline;) usleep(quiet_time);
}

}  // namespace perfgap::sampler
