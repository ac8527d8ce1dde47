#pragma once

#include <cstdint>

// An extension may block and keep the VM lock, of which Ruby tells nothing. So the calls that extensions and their
// libraries make of the C library pass through the agent. Ruby's own do not: it gives up the lock before it blocks.
namespace perfgap::ruby {

// Only for the thread that holds the VM lock, which may be within a signal handler or the allocator.
struct BlockingCallHooks {
    int64_t (*before)();
    void (*after)(int64_t result_of_before, bool is_sleep);
};

// Once.
void hook_blocking_calls(BlockingCallHooks hooks);

// Whether it is the agent's code that passes such a call on.
bool relays_call(uintptr_t pc);

}  // namespace perfgap::ruby
