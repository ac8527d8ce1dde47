// To be preloaded. Ends the program if code on a signal stack allocates, takes a lock or enters the loader.

#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <initializer_list>

namespace {

// The JVM calls __tls_get_addr with a stack that is not aligned.
#if defined(__x86_64__)
[[gnu::force_align_arg_pointer]]
#endif
void trip_in_handler(const char* name) {
    stack_t stack{};
    sigaltstack(nullptr, &stack);
    if ((stack.ss_flags & SS_ONSTACK) == 0) return;
    for (const char* text : {"a signal handler called ", name, "\n"}) write(STDERR_FILENO, text, std::strlen(text));
    _exit(99);
}

}  // namespace

// NOLINTBEGIN: the names are the C library's, and the symbols take the place of its declarations.
#define WATCH(name, original)                                      \
    void* watched_##name(void*, void*, void*) asm(#name);          \
    void* watched_##name(void* first, void* second, void* third) { \
        using Function = void*(void*, void*, void*);               \
        static Function* next = nullptr;                           \
        trip_in_handler(#name);                                    \
        if (next == nullptr) next = (Function*)(original);         \
        return next(first, second, third);                         \
    }

// Looking these up by name could allocate.
extern "C" void __libc_malloc(), __libc_calloc(), __libc_realloc(), __libc_free();
WATCH(malloc, __libc_malloc)
WATCH(calloc, __libc_calloc)
WATCH(realloc, __libc_realloc)
WATCH(free, __libc_free)
WATCH(__tls_get_addr, dlsym(RTLD_NEXT, "__tls_get_addr"))
WATCH(dl_iterate_phdr, dlsym(RTLD_NEXT, "dl_iterate_phdr"))
WATCH(pthread_mutex_lock, dlsym(RTLD_NEXT, "pthread_mutex_lock"))
WATCH(pthread_setspecific, dlsym(RTLD_NEXT, "pthread_setspecific"))
// NOLINTEND
