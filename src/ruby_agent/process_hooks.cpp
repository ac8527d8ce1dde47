#include "ruby_agent/process_hooks.h"

#include <unistd.h>

#include <csignal>

#include "ruby_agent/native_frames.h"
#include "sampler/host/imports.h"

namespace perfgap::ruby {
namespace {

bool (*before_exit)() = nullptr;

[[noreturn]] void exit_now(int code) {
    before_exit();
    _exit(code);
}

int set_first_signal_stack(const stack_t* stack, stack_t* before) {
    stack_t present{};
    sigaltstack(nullptr, &present);
    return sigaltstack(present.ss_size == 0 ? stack : nullptr, before);
}

}  // namespace

void hook_leaving(sampler::ExecHooks hooks) {
    before_exit = hooks.before;
    sampler::redirect_import(ruby_library(), "_exit", reinterpret_cast<void*>(exit_now));
    sampler::hook_exec(hooks);
}

void keep_signal_stacks() {
    sampler::redirect_import(ruby_library(), "sigaltstack", reinterpret_cast<void*>(set_first_signal_stack));
}

}  // namespace perfgap::ruby
