#pragma once

#include <dlfcn.h>

namespace perfgap::sampler {

// As pthread_atfork, which glibc and musl export under different names. glibc's also takes the library, to forget the
// hooks on unloading.
inline void hook_forks(void (*before)(), void (*in_parent)(), void (*in_child)()) {
    using Handler = void (*)();
    if (void* in_glibc = dlsym(RTLD_DEFAULT, "__register_atfork")) {
        reinterpret_cast<int (*)(Handler, Handler, Handler, void*)>(in_glibc)(before, in_parent, in_child, nullptr);
    } else if (void* in_musl = dlsym(RTLD_DEFAULT, "pthread_atfork")) {
        reinterpret_cast<int (*)(Handler, Handler, Handler)>(in_musl)(before, in_parent, in_child);
    }
}

}  // namespace perfgap::sampler
