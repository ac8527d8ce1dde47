#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

    std::vector<Function> functions_;
    std::string names_;
};

}  // namespace perfgap::sampler
