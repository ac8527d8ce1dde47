#pragma once

#include <cstdint>
#include <string_view>

#include "recording/page_allocator.h"

namespace perfgap::sampler {

// The functions of the kernel and its modules; none if their addresses are hidden from this user.
class KernelSymbols {
public:
    explicit KernelSymbols(const char* path = "/proc/kallsyms");

    // Empty if unknown.
    std::string_view find(uintptr_t address) const;

private:
    struct Function {
        uintptr_t address;
        uint32_t name;
    };

    recording::PagedVector<Function> functions_;
    recording::PagedVector<char> names_;  // each ends with a zero
};

}  // namespace perfgap::sampler
