#include "sampler/host/thread_hooks.h"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <new>
#include <utility>

#include "sampler/host/imports.h"

namespace perfgap::sampler {
namespace {

ThreadHooks active_hooks;
pthread_key_t end_key;
pid_t hooked_process = 0;
thread_local uint64_t word_of_creator = 0;

bool hooks_apply() { return active_hooks.in_forked_children || getpid() == hooked_process; }

void end_thread(void*) {
    if (hooks_apply()) active_hooks.on_end();
}

struct Start {
    void* (*function)(void*);
    void* argument;
    uint64_t word;
};

void* start_thread(void* boxed) {
    const Start start = *static_cast<Start*>(boxed);
    delete static_cast<Start*>(boxed);
    if (start.word != 0) word_of_creator = start.word;
    hook_current_thread();
    return start.function(start.argument);
}

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*), void* argument) {
    const uint64_t word = active_hooks.on_create != nullptr && hooks_apply() ? active_hooks.on_create() : 0;
    auto* start = new (std::nothrow) Start{function, argument, word};
    if (start == nullptr) return EAGAIN;
    const int error = pthread_create(thread, attributes, start_thread, start);
    if (error != 0) delete start;
    return error;
}

}  // namespace

void hook_threads(ThreadHooks hooks) {
    if (pthread_key_create(&end_key, end_thread) != 0) return;
    active_hooks = hooks;
    hooked_process = getpid();
    interpose({{"pthread_create", create_thread}});
}

void hook_current_thread() {
    if (!hooks_apply() || pthread_getspecific(end_key) != nullptr) return;
    if (pthread_setspecific(end_key, &active_hooks) == 0) active_hooks.on_begin();
}

uint64_t take_word_of_creator() { return std::exchange(word_of_creator, 0); }

}  // namespace perfgap::sampler
