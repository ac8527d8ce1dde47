#include "sampler/thread_hooks.h"

#include <pthread.h>

#include <cerrno>
#include <new>

namespace perfgap::sampler {
namespace {

ThreadHooks active_hooks;
pthread_key_t end_key;

struct Start {
    void* (*function)(void*);
    void* argument;
};

void* start_thread(void* boxed) {
    const Start start = *static_cast<Start*>(boxed);
    delete static_cast<Start*>(boxed);
    hook_current_thread();
    return start.function(start.argument);
}

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*), void* argument) {
    auto* start = new (std::nothrow) Start{function, argument};
    if (start == nullptr) return EAGAIN;
    const int error = pthread_create(thread, attributes, start_thread, start);
    if (error != 0) delete start;
    return error;
}

}  // namespace

bool hook_threads(const LoadedLibrary& library, ThreadHooks hooks) {
    if (pthread_key_create(&end_key, [](void*) { active_hooks.on_end(); }) != 0) return false;
    active_hooks = hooks;
    return redirect_import(library, "pthread_create", reinterpret_cast<void*>(create_thread));
}

void hook_current_thread() {
    if (active_hooks.on_begin == nullptr || pthread_getspecific(end_key) != nullptr) return;
    if (pthread_setspecific(end_key, &active_hooks) == 0) active_hooks.on_begin();
}

}  // namespace perfgap::sampler
