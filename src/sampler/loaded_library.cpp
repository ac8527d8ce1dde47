#include "sampler/loaded_library.h"

#include <link.h>

#include <algorithm>
#include <span>

namespace perfgap::sampler {
namespace {

// Stops when `visit` returns true.
template <typename Visit>
void visit_libraries(Visit visit) {
    dl_iterate_phdr([](dl_phdr_info* info, size_t, void* data) { return int{(*static_cast<Visit*>(data))(*info)}; },
                    &visit);
}

}  // namespace

const Elf64_Phdr* LoadedLibrary::segment(uint32_t type) const {
    const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
    return found == segments.end() ? nullptr : &*found;
}

std::optional<LoadedLibrary> library_at(uintptr_t address) {
    std::optional<LoadedLibrary> library;
    visit_libraries([&](const dl_phdr_info& info) {
        const std::span segments(info.dlpi_phdr, info.dlpi_phnum);
        const bool holds = std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
            return segment.p_type == PT_LOAD && address - info.dlpi_addr - segment.p_vaddr < segment.p_memsz;
        });
        if (holds) library = LoadedLibrary{info.dlpi_name, info.dlpi_addr, {segments.begin(), segments.end()}};
        return holds;
    });
    return library;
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
