#pragma once

#include "sampler/host/exec_hooks.h"

namespace perfgap::ruby {

// Ruby runs no exit handlers in `exit!`, `exec` and `Process.daemon`. This calls the hooks for its _exit too.
void hook_leaving(sampler::ExecHooks hooks);

// Ruby frees the signal stack of a thread that may still get a sample, so a thread that has the sampler's keeps that.
void keep_signal_stacks();

}  // namespace perfgap::ruby
