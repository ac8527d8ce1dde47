#pragma once

#include "sampler/loaded_library.h"

namespace perfgap::sampler {

// Both run on the thread they concern.
struct ThreadHooks {
    void (*on_begin)();
    void (*on_end)();
};

// Calls the hooks for each thread that the library starts from now on. A virtual machine
// announces only some of its threads, so this redirects the library's calls of pthread_create. False if it makes none.
bool hook_threads(const LoadedLibrary& library, ThreadHooks hooks);

// Calls the hooks for the current thread too, unless that has happened.
void hook_current_thread();

}  // namespace perfgap::sampler
