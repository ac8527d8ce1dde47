#include "ruby_agent/process_hooks.h"

#include <dlfcn.h>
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

// glibc and musl export it under different names. glibc's also takes the library, to forget the hooks on unloading.
void hook_forks(void (*before)(), void (*in_parent)(), void (*in_child)()) {
    using Handler = void (*)();
    if (void* in_glibc = dlsym(RTLD_DEFAULT, "__register_atfork")) {
        reinterpret_cast<int (*)(Handler, Handler, Handler, void*)>(in_glibc)(before, in_parent, in_child, nullptr);
    } else if (void* in_musl = dlsym(RTLD_DEFAULT, "pthread_atfork")) {
        reinterpret_cast<int (*)(Handler, Handler, Handler)>(in_musl)(before, in_parent, in_child);
    }
}

}  // namespace perfgap::ruby
