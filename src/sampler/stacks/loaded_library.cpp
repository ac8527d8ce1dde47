#include "sampler/stacks/loaded_library.h"

#include <link.h>

#include <algorithm>
#include <span>

namespace perfgap::sampler {
namespace {

// Stops when `visit` returns true.
template <typename Visit>
void search_libraries(Visit visit) {
    dl_iterate_phdr([](dl_phdr_info* info, size_t, void* data) { return int{(*static_cast<Visit*>(data))(*info)}; },
                    &visit);
}

LoadedLibrary copy_of(const dl_phdr_info& info) {
    return {info.dlpi_name, info.dlpi_addr, {info.dlpi_phdr, info.dlpi_phdr + info.dlpi_phnum}, info.dlpi_tls_modid};
}

template <typename Test>
std::optional<LoadedLibrary> find_library(Test is_wanted) {
    std::optional<LoadedLibrary> library;
    search_libraries([&](const dl_phdr_info& info) {
        if (is_wanted(info)) library = copy_of(info);
        return library.has_value();
    });
    return library;
}

bool covers(std::span<const Elf64_Phdr> segments, uintptr_t offset) {
    return std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
        return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    });
}

}  // namespace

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

void visit_libraries(const std::function<void(const LoadedLibrary&)>& visit) {
    search_libraries([&](const dl_phdr_info& info) {
        visit(copy_of(info));
        return false;
    });
}

uint64_t libraries_unloaded() {
    uint64_t count = 0;
    search_libraries([&](const dl_phdr_info& info) {
        count = info.dlpi_subs;
        return true;
    });
    return count;
}

}  // namespace perfgap::sampler
