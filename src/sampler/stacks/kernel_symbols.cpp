#include "sampler/stacks/kernel_symbols.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace perfgap::sampler {

KernelSymbols::KernelSymbols(const char* path) {
    FILE* file = std::fopen(path, "re");
    if (file == nullptr) return;
    // Each line is like "ffffffff81000000 T name", and for a module goes on with a tab and its name.
    std::array<char, 1024> line;
    while (std::fgets(line.data(), line.size(), file) != nullptr) {
        char* rest = nullptr;
        const uintptr_t address = std::strtoull(line.data(), &rest, 16);
        if (address == 0 || std::strlen(rest) < 4 || std::strchr("tTwW", rest[1]) == nullptr) continue;
        const std::string_view name(rest + 3, std::strcspn(rest + 3, "\t\n"));
        if (name.starts_with("__pfx_")) continue;  // padding
        functions_.push_back({address, static_cast<uint32_t>(names_.size())});
        names_.insert(names_.end(), name.begin(), name.end());
        names_.push_back(0);
    }
    std::fclose(file);
    std::ranges::stable_sort(functions_, {}, &Function::address);
}

std::string_view KernelSymbols::find(uintptr_t address) const {
    const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::address);
    return after == functions_.begin() ? "" : names_.data() + std::prev(after)->name;
}

}  // namespace perfgap::sampler
