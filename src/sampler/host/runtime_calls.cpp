#include "sampler/host/runtime_calls.h"

#include <dlfcn.h>

#include <algorithm>

#include "sampler/host/imports.h"
#include "sampler/stacks/unwind.h"
#include "sampler/system.h"

// The linker marks the ends of the section.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] const char stand_ins_begin asm("__start_perfgap_stand_ins"),
    stand_ins_end asm("__stop_perfgap_stand_ins");

namespace perfgap::sampler {
namespace {

#if defined(__x86_64__)
// From the ELF ABI for thread-local storage.
struct VariableIndex {
    uint64_t module, offset;
};
uintptr_t (*loaders_look_up)(const VariableIndex*) = nullptr;
uint64_t fixed_module = 0;
uintptr_t fixed_distance = 0;

uintptr_t thread_pointer() { return reinterpret_cast<uintptr_t>(__builtin_thread_pointer()); }

// The variables of a library that the program started with lie at the same distance in every thread.
[[gnu::section("perfgap_stand_ins")]] uintptr_t look_up_variable(const VariableIndex* index) {
    if (index->module != fixed_module) return loaders_look_up(index);
    return thread_pointer() + fixed_distance + index->offset;
}

void* measure_distance(void*) {
    const VariableIndex first{fixed_module, 0};
    return reinterpret_cast<void*>(loaders_look_up(&first) - thread_pointer());
}
#endif

}  // namespace

// Only the first call leaves the key half set for a moment.
int set_key_safely(pthread_key_t key, const void* value) {
    const int error = pthread_setspecific(key, value);
    return error != 0 ? error : pthread_setspecific(key, value);
}

void make_keys_safe(const LoadedLibrary& library) {
    redirect_import(library, "pthread_setspecific", reinterpret_cast<void*>(set_key_safely));
}

bool make_thread_variables_safe([[maybe_unused]] const LoadedLibrary& library) {
#if defined(__x86_64__)
    constexpr const char* name = "__tls_get_addr";
    if (library.path.empty() || library.variables_module == 0) return true;  // a program needs no look-up for its own
    loaders_look_up = reinterpret_cast<decltype(loaders_look_up)>(dlsym(RTLD_DEFAULT, name));
    fixed_module = library.variables_module;
    void* const distance = measure_distance(nullptr);
    void* in_another_thread = nullptr;
    pthread_t thread{};
    if (start_own_thread(thread, measure_distance, nullptr) != 0) return false;
    pthread_join(thread, &in_another_thread);
    if (in_another_thread != distance) return false;
    fixed_distance = reinterpret_cast<uintptr_t>(distance);
    redirect_import(library, name, reinterpret_cast<void*>(look_up_variable));
#endif
    return true;  // other CPUs use descriptors, which do not allocate for a variable that the thread has used
}

bool stands_in_for_loader(uintptr_t pc) {
    return pc >= reinterpret_cast<uintptr_t>(&stand_ins_begin) && pc < reinterpret_cast<uintptr_t>(&stand_ins_end);
}

AllocatorCode::AllocatorCode() {
    for (void* function : {reinterpret_cast<void*>(&malloc), dlsym(RTLD_DEFAULT, "gnu_get_libc_version"),
                           dlsym(RTLD_DEFAULT, "__tls_get_addr")}) {
        const auto library = library_at(reinterpret_cast<uintptr_t>(function));
        if (library) libraries_.push_back(*library);
    }
}

bool AllocatorCode::may_have_run(const ucontext_t& context) const {
    const uintptr_t pc = registers_of(context).pc;
    return std::ranges::any_of(libraries_, [&](const LoadedLibrary& library) { return library.holds(pc); });
}

}  // namespace perfgap::sampler
