#pragma once

#include <cstdint>

namespace perfgap::sampler {

// Both run on the thread they concern.
struct ThreadHooks {
    void (*on_begin)();
    void (*on_end)();
    bool in_forked_children = false;    // where they must need no lock that another thread could have held
    uint64_t (*on_create)() = nullptr;  // runs on the thread that starts another, which gets the result
};

// Calls the hooks for each thread that starts from now on. A virtual machine announces only some of its own, and none
// of a native library's, so this replaces pthread_create. Once.
void hook_threads(ThreadHooks hooks);

// Calls the hooks for the current thread too, unless that has happened.
void hook_current_thread();

// What `on_create` gave for the current thread; 0 from the second call on.
uint64_t take_word_of_creator();

}  // namespace perfgap::sampler
