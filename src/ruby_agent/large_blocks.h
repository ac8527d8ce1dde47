#pragma once

#include <cstddef>

#include "ruby_agent/weak_objects.h"

// A string, array or hash may grow to any size while it is one object among millions, which a sample of objects would
// miss. So the large blocks that the interpreter gets from malloc are sampled by their size, where they are made or
// grow, and objects that have such a block count without it.
namespace perfgap::ruby {

// Ruby 3.1 and 3.2 keep contents of up to 2 KiB in a heap of their own, and move them to malloc at some later time.
inline constexpr size_t least_large_block = 4096;

// From now on `on_block` is called for each, on any thread. Once. False if this Ruby has a malloc of its own.
bool hook_large_blocks(void (*on_block)(uintptr_t address, size_t bytes));

// Sets its `object`, which is the block's address, to 0 when that is freed or moved.
void follow_block(std::shared_ptr<WeakObject> block);

// In the child of a fork.
void forget_blocks();

}  // namespace perfgap::ruby
