#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "recording/kernel_index.h"
#include "recording/page_allocator.h"

namespace perfgap::sampler {

// The functions of the kernel and its modules; none if their addresses are hidden from this user. The kernel's list is
// read only for an address that the index lacks, such as one in a module.
class KernelSymbols {
public:
    // The index may be missing or damaged.
    explicit KernelSymbols(const std::string& index, const char* list = recording::kernel_symbols_file);
    KernelSymbols(const KernelSymbols&) = delete;
    ~KernelSymbols();

    // Empty if unknown.
    std::string_view find(uintptr_t address);

private:
    struct Function {
        uintptr_t address;
        uint32_t name;
    };

    std::string_view find_in_index(uintptr_t offset) const;
    void read_list();

    std::string unread_list_;
    recording::PagedVector<Function> functions_;
    recording::PagedVector<char> names_;  // each ends with a zero

    std::string_view index_, indexed_names_;
    std::span<const recording::IndexedFunction> indexed_;
    uintptr_t indexed_start_ = 0, indexed_size_ = 0;
};

}  // namespace perfgap::sampler
