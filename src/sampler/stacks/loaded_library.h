#pragma once

#include <elf.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfgap::sampler {

// A copy of what the dynamic loader knows, so that it may outlive the library.
struct LoadedLibrary {
    std::string path;  // empty for the program itself
    uintptr_t base = 0;
    std::vector<Elf64_Phdr> segments;
    size_t variables_module = 0;  // the id of its thread-local variables, if it has any

    const Elf64_Phdr* segment(uint32_t type) const;
    bool holds(uintptr_t address) const;
};

std::optional<LoadedLibrary> library_at(uintptr_t address);
// The first whose path ends in that way.
std::optional<LoadedLibrary> library_named(std::string_view ending);

// No library is unloaded meanwhile.
void visit_libraries(const std::function<void(const LoadedLibrary&)>& visit);

// Grows whenever a library is unloaded, after which its addresses may be another's.
uint64_t libraries_unloaded();

}  // namespace perfgap::sampler
