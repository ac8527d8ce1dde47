#pragma once

#include <span>
#include <string_view>

#include "recording/page_allocator.h"
#include "sampler/stacks/loaded_library.h"

namespace perfgap::sampler {

// The functions of one library, from its file or from a separate debug file with the same build id.
// It has none if the file has been removed or replaced since it was loaded.
class ElfSymbols {
public:
    explicit ElfSymbols(const LoadedLibrary& library);
    ElfSymbols(const ElfSymbols&) = delete;
    ~ElfSymbols();

    // Empty if no symbol covers the offset from the library's base.
    std::string_view find(uintptr_t offset) const;

    bool is_still_loaded() const;

    // Lets the kernel take back the pages of the file that look-ups have touched.
    void release_pages() const;

private:
    struct Function {
        uint32_t offset, size, name;
    };

    bool read_table(std::string_view image, uint32_t section_type);

    LoadedLibrary library_;
    std::string_view file_, debug_file_, names_;
    recording::PagedVector<Function> functions_;
};

// A variable that the library does not export. Empty unless its file has a symbol table.
std::span<char> find_variable(const LoadedLibrary& library, std::string_view name, std::optional<size_t> size = {});
// The same for several, in one pass.
std::vector<std::span<char>> find_variables(const LoadedLibrary& library, const std::vector<std::string_view>& names,
                                            std::optional<size_t> size);

}  // namespace perfgap::sampler
