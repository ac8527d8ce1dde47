#include "sampler/loaded_library.h"

#include <link.h>

#include <algorithm>
#include <span>

#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

// Stops when `visit` returns true.
template <typename Visit>
void visit_libraries(Visit visit) {
    dl_iterate_phdr([](dl_phdr_info* info, size_t, void* data) { return int{(*static_cast<Visit*>(data))(*info)}; },
                    &visit);
}

template <typename Test>
std::optional<LoadedLibrary> find_library(Test is_wanted) {
    std::optional<LoadedLibrary> library;
    visit_libraries([&](const dl_phdr_info& info) {
        if (is_wanted(info))
            library = LoadedLibrary{info.dlpi_name, info.dlpi_addr, {info.dlpi_phdr, info.dlpi_phdr + info.dlpi_phnum}};
        return library.has_value();
    });
    return library;
}

bool covers(std::span<const Elf64_Phdr> segments, uintptr_t offset) {
    return std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
        return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    });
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

}  // namespace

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

const Elf64_Phdr* LoadedLibrary::segment(uint32_t type) const {
    const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
    return found == segments.end() ? nullptr : &*found;
}

bool LoadedLibrary::holds(uintptr_t address) const { return covers(segments, address - base); }

std::optional<LoadedLibrary> library_at(uintptr_t address) {
    return find_library(
        [&](const dl_phdr_info& info) { return covers({info.dlpi_phdr, info.dlpi_phnum}, address - info.dlpi_addr); });
}

std::optional<LoadedLibrary> library_named(std::string_view ending) {
    return find_library([&](const dl_phdr_info& info) { return std::string_view(info.dlpi_name).ends_with(ending); });
}

uint64_t libraries_unloaded() {
    uint64_t count = 0;
    visit_libraries([&](const dl_phdr_info& info) {
        count = info.dlpi_subs;
        return true;
    });
    return count;
}

}  // namespace perfgap::sampler
