#pragma once

#include <pthread.h>
#include <ucontext.h>

#include "sampler/stacks/loaded_library.h"

// A signal handler that calls into a virtual machine also runs that library's ways of finding the current thread, and
// the C library's are not safe there.
namespace perfgap::sampler {

// Keeps a handler that reads one of the library's keys from erasing it, which glibc does if the thread is just setting
// it for the first time.
void make_keys_safe(const LoadedLibrary& library);
// What the library then calls in place of pthread_setspecific.
int set_key_safely(pthread_key_t key, const void* value);

// The loader's look-up of a thread-local variable allocates after any dlopen, so this has the library find its own
// without it. For one library in a process. False if that cannot be done, because it was itself loaded by dlopen.
bool make_thread_variables_safe(const LoadedLibrary& library);

// Whether it is the agent's code that does the loader's work for such a library, and so a part of the program's.
bool stands_in_for_loader(uintptr_t pc);

// Where the library's variables are not safe, a handler may call the library only if the thread was not in the
// allocator.
class AllocatorCode {
public:
    AllocatorCode();

    // True in all the libraries that hold the allocator and the loader. Safe in a signal handler.
    bool may_have_run(const ucontext_t& context) const;

private:
    std::vector<LoadedLibrary> libraries_;
};

}  // namespace perfgap::sampler
