#include "sampler/host/imports.h"

#include <dlfcn.h>

#include <algorithm>
#include <map>
#include <span>

#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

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

class DynamicSymbols {
public:
    explicit DynamicSymbols(const LoadedLibrary& library)
        : library_(library),
          symbols_(reinterpret_cast<const Elf64_Sym*>(dynamic_value(library, DT_SYMTAB))),
          names_(reinterpret_cast<const char*>(dynamic_value(library, DT_STRTAB))) {}

    // Visits the name of each imported function, and the place that holds its address.
    template <typename Visit>
    void visit_imports(const Visit& visit) const {
        for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, std::pair{DT_RELA, DT_RELASZ}}) {
            const std::span relocations(reinterpret_cast<const Elf64_Rela*>(dynamic_value(library_, table)),
                                        dynamic_value(library_, size, false) / sizeof(Elf64_Rela));
            const size_t nameless = table == DT_RELA ? dynamic_value(library_, DT_RELACOUNT, false) : 0;
            for (const Elf64_Rela& relocation : relocations.subspan(nameless)) {
                const size_t symbol = ELF64_R_SYM(relocation.r_info);
                if (symbol != 0) visit(names_ + symbols_[symbol].st_name, library_.base + relocation.r_offset);
            }
        }
    }

    // Those of the function's present version and its equals, by the library's GNU hash table. An older one that
    // differs, as of pthread_cond_wait, must keep its callers.
    std::vector<const Elf64_Sym*> definitions(std::string_view name) const {
        const auto* header = reinterpret_cast<const uint32_t*>(dynamic_value(library_, DT_GNU_HASH));
        if (header == nullptr || header[0] == 0) return {};
        const uint32_t bucket_count = header[0], first_hashed = header[1], filter_words = header[2];
        const uint32_t* buckets = header + 4 + size_t{2} * filter_words;
        uint32_t hash = 5381;
        for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
        std::vector<const Elf64_Sym*> found;
        for (uint32_t index = buckets[hash % bucket_count]; index != 0; ++index) {
            const Elf64_Sym& symbol = symbols_[index];
            const bool is_function = symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
            if (is_function && names_ + symbol.st_name == name) found.push_back(&symbol);
            if (const bool ends_chain = buckets[bucket_count + index - first_hashed] % 2 == 1; ends_chain) break;
        }
        const auto* versions = reinterpret_cast<const Elf64_Half*>(dynamic_value(library_, DT_VERSYM));
        const auto present = std::ranges::find_if(found, [&](const Elf64_Sym* symbol) {
            constexpr Elf64_Half hidden = 0x8000;
            return versions == nullptr || (versions[symbol - symbols_] & hidden) == 0;
        });
        const uintptr_t address = present != found.end() ? (*present)->st_value : 0;
        std::erase_if(found, [&](const Elf64_Sym* symbol) { return symbol->st_value != address; });
        return found;
    }

private:
    const LoadedLibrary& library_;
    const Elf64_Sym* symbols_;
    const char* names_;
};

int protection_at(const LoadedLibrary& library, uintptr_t page) {
    const uintptr_t page_size = getpagesize();
    const auto reaches = [&](const Elf64_Phdr& segment, uintptr_t past) {
        const uintptr_t start = library.base + segment.p_vaddr;
        return page + page_size > start && past <= start + segment.p_memsz;
    };
    const Elf64_Phdr* sealed = library.segment(PT_GNU_RELRO);
    if (sealed != nullptr && reaches(*sealed, page + page_size)) return PROT_READ;
    int protection = PROT_READ;
    for (const Elf64_Phdr& segment : library.segments) {
        if (segment.p_type != PT_LOAD || !reaches(segment, page + 1)) continue;
        if ((segment.p_flags & PF_W) != 0) protection |= PROT_WRITE;
        if ((segment.p_flags & PF_X) != 0) protection |= PROT_EXEC;
    }
    return protection;
}

bool overwrite_word(const LoadedLibrary& library, uintptr_t address, uintptr_t value) {
    const uintptr_t page_size = getpagesize(), page = address & ~(page_size - 1);
    const int protection = protection_at(library, page);
    const auto protect = [&](int extra) {
        return (protection & PROT_WRITE) != 0 ||
               mprotect(reinterpret_cast<void*>(page), page_size, protection | extra) == 0;
    };
    if (address % sizeof value != 0 || !protect(PROT_WRITE)) return false;
    __atomic_store_n(reinterpret_cast<uintptr_t*>(address), value, __ATOMIC_RELEASE);
    return protect(0);
}

// Changes the first definition that the loader would find. Returns where that pointed, or 0.
uintptr_t replace_definition(const Replacement& replacement) {
    uintptr_t original = 0;
    visit_libraries([&](const LoadedLibrary& library) {
        if (original != 0) return;
        for (const Elf64_Sym* symbol : DynamicSymbols(library).definitions(replacement.name)) {
            original = library.base + symbol->st_value;
            overwrite_word(library, reinterpret_cast<uintptr_t>(&symbol->st_value),
                           reinterpret_cast<uintptr_t>(replacement.function) - library.base);
        }
    });
    return original;
}

}  // namespace

bool redirect_import(const LoadedLibrary& library, std::string_view name, void* function) {
    bool redirected = false;
    DynamicSymbols(library).visit_imports([&](const char* imported, uintptr_t place) {
        if (imported == name && overwrite_word(library, place, reinterpret_cast<uintptr_t>(function)))
            redirected = true;
    });
    return redirected;
}

// An import that holds another address is not bound yet, and will find the replacement, or belongs to something that
// came between before, such as another copy of the agent, which the replacement will call.
void interpose(const std::vector<Replacement>& replacements) {
    std::map<uintptr_t, const Replacement*> by_original;
    for (const Replacement& replacement : replacements) {
        if (const uintptr_t original = replace_definition(replacement)) by_original.emplace(original, &replacement);
    }
    dlclose(dlopen(nullptr, RTLD_LAZY));  // waits for a library that is being bound to the originals
    visit_libraries([&](const LoadedLibrary& library) {
        if (library.holds(reinterpret_cast<uintptr_t>(&replace_definition))) return;
        DynamicSymbols(library).visit_imports([&](const char*, uintptr_t place) {
            const auto found = place % sizeof place == 0 ? by_original.find(load<uintptr_t>(place)) : by_original.end();
            if (found != by_original.end())
                overwrite_word(library, place, reinterpret_cast<uintptr_t>(found->second->function));
        });
    });
}

}  // namespace perfgap::sampler
