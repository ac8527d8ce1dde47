#pragma once

namespace perfgap::sampler {

struct ExecHooks {
    // Also called in a signal handler, and in a child of vfork, where it must do nothing and return false.
    bool (*before)();
    // If `before` returned true.
    void (*after_failure)();
};

// Calls the hooks when the process is about to become another program. There is room for the sampler's and a runtime's.
void hook_exec(ExecHooks hooks);

}  // namespace perfgap::sampler
