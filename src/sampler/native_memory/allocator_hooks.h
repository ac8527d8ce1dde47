#pragma once

#include <cstddef>

#include "sampler/native_memory/native_blocks.h"
#include "sampler/native_memory/size_points.h"

// The event `malloc`: puts the agent between the program and its allocator, for good.
namespace perfgap::sampler {

// From now on `blocks` hears of what is sampled and freed, but not in the child of a fork. The runtime's library, which
// holds that address, maps its heap and its code; those mappings are left out. Nothing is sampled until the points
// open.
SizePoints& hook_allocator(NativeBlocks& blocks, uintptr_t address_in_runtime);

// For the agent's other stand-ins for these four. They only pass the call on unless the allocator is hooked.
void* watched_malloc(size_t bytes);
void* watched_calloc(size_t count, size_t size);
void* watched_realloc(void* block, size_t bytes);
void watched_free(void* block);

}  // namespace perfgap::sampler
