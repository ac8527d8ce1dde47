#include "sampler/thread_hooks.h"

#include <pthread.h>

#include <cerrno>
#include <span>

#include "sampler/loaded_library.h"
#include "sampler/system.h"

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

// The loader has turned the table's offsets into addresses, except on musl.
uintptr_t dynamic_value(const LoadedLibrary& library, Elf64_Sxword tag, bool is_address = true) {
    const Elf64_Phdr* segment = library.segment(PT_DYNAMIC);
    if (segment == nullptr) return 0;
    for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(library.base + segment->p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag != tag) continue;
        return is_address && entry->d_un.d_ptr < library.base ? library.base + entry->d_un.d_ptr : entry->d_un.d_ptr;
    }
    return 0;
}

bool overwrite_import(const LoadedLibrary& library, uintptr_t offset, void* function) {
    const uintptr_t page_size = getpagesize();
    const uintptr_t page_offset = offset & ~(page_size - 1);
    void* page = reinterpret_cast<void*>(library.base + page_offset);
    if (mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return false;
    *reinterpret_cast<void**>(library.base + offset) = function;
    const Elf64_Phdr* sealed = library.segment(PT_GNU_RELRO);
    if (sealed != nullptr && offset >= sealed->p_vaddr &&
        page_offset + page_size <= sealed->p_vaddr + sealed->p_memsz) {
        mprotect(page, page_size, PROT_READ);
    }
    return true;
}

bool redirect_import(const LoadedLibrary& library, std::string_view name, void* function) {
    const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic_value(library, DT_SYMTAB));
    const auto* names = reinterpret_cast<const char*>(dynamic_value(library, DT_STRTAB));
    if (symbols == nullptr || names == nullptr) return false;
    for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, std::pair{DT_RELA, DT_RELASZ}}) {
        const std::span relocations(reinterpret_cast<const Elf64_Rela*>(dynamic_value(library, table)),
                                    dynamic_value(library, size, false) / sizeof(Elf64_Rela));
        for (const Elf64_Rela& relocation : relocations) {
            const size_t symbol = ELF64_R_SYM(relocation.r_info);
            if (symbol != 0 && names + symbols[symbol].st_name == name) {
                return overwrite_import(library, relocation.r_offset, function);
            }
        }
    }
    return false;
}

}  // namespace

bool hook_threads(const void* address_in_library, ThreadHooks hooks) {
    if (pthread_key_create(&end_key, [](void*) { active_hooks.on_end(); }) != 0) return false;
    active_hooks = hooks;
    const auto library = library_at(reinterpret_cast<uintptr_t>(address_in_library));
    return library && redirect_import(*library, "pthread_create", reinterpret_cast<void*>(create_thread));
}

void hook_current_thread() {
    if (active_hooks.on_begin == nullptr || pthread_getspecific(end_key) != nullptr) return;
    if (pthread_setspecific(end_key, &active_hooks) == 0) active_hooks.on_begin();
}

}  // namespace perfgap::sampler
