#pragma once

namespace perfgap::ruby {

// Ruby runs no exit handlers in `exit!`, `exec` and `Process.daemon`.
struct ProcessHooks {
    // Also called in a child of vfork, where it must do nothing and return false.
    bool (*before_leaving)();
    // If `before_leaving` returned true.
    void (*after_failed_exec)();
};

// Redirects Ruby's calls of _exit, and all of the exec functions.
void hook_leaving(ProcessHooks hooks);

// Ruby frees the signal stack of a thread that may still get a sample, so a thread that has the sampler's keeps that.
void keep_signal_stacks();

// As pthread_atfork.
void hook_forks(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace perfgap::ruby
