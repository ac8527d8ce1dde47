#include "ruby_agent/large_blocks.h"

#include <cerrno>

#include "ruby_agent/native_frames.h"
#include "sampler/host/imports.h"
#include "sampler/native_memory/allocator_hooks.h"
#include "sampler/objects/block_table.h"

namespace perfgap::ruby {
namespace {

using Blocks = sampler::BlockTable<WeakObject>;

Blocks* followed_blocks = nullptr;
void (*on_large_block)(uintptr_t, size_t) = nullptr;

void end_block(const std::shared_ptr<WeakObject>& block) {
    if (block != nullptr) block->object = 0;
}

[[gnu::noinline]] void note_freed(void* block) { end_block(followed_blocks->take(reinterpret_cast<uintptr_t>(block))); }

// An extension may have freed the block that was here before without the interpreter.
[[gnu::noinline]] void* note_large(void* block, size_t bytes) {
    if (block == nullptr) return nullptr;
    const int error = errno;
    note_freed(block);
    on_large_block(reinterpret_cast<uintptr_t>(block), bytes);
    errno = error;
    return block;
}

// These four lie among the relays, so that the time of what they call stays the program's.
[[gnu::section("perfgap_relays")]] void* relay_malloc(size_t bytes) {
    return bytes < least_large_block ? sampler::watched_malloc(bytes)
                                     : note_large(sampler::watched_malloc(bytes), bytes);
}

[[gnu::section("perfgap_relays")]] void* relay_calloc(size_t count, size_t size) {
    const size_t bytes = count * size;
    return bytes < least_large_block ? sampler::watched_calloc(count, size)
                                     : note_large(sampler::watched_calloc(count, size), bytes);
}

[[gnu::section("perfgap_relays")]] void* relay_realloc(void* block, size_t bytes) {
    note_freed(block);
    return bytes < least_large_block ? sampler::watched_realloc(block, bytes)
                                     : note_large(sampler::watched_realloc(block, bytes), bytes);
}

[[gnu::section("perfgap_relays")]] void relay_free(void* block) {
    note_freed(block);
    sampler::watched_free(block);
}

}  // namespace

bool hook_large_blocks(void (*on_block)(uintptr_t address, size_t bytes)) {
    followed_blocks = new Blocks;
    on_large_block = on_block;
    const auto wrap = [](const char* name, auto* wrapper) {
        return sampler::redirect_import(ruby_library(), name, reinterpret_cast<void*>(wrapper));
    };
    return wrap("free", relay_free) && wrap("realloc", relay_realloc) && wrap("calloc", relay_calloc) &&
           wrap("malloc", relay_malloc);
}

void follow_block(std::shared_ptr<WeakObject> block) {
    const uintptr_t address = block->object;
    end_block(followed_blocks->add(address, std::move(block)));
}

// Another thread may have held the old table's lock.
void forget_blocks() {
    if (followed_blocks != nullptr) followed_blocks = new Blocks;
}

}  // namespace perfgap::ruby
