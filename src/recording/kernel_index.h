#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

// The kernel takes tens of milliseconds to list its symbols. So perfgap keeps those of the kernel's own code in a file,
// which the agents map: a header, the functions in order of their offsets, and their names, each ending with a zero.
// It has no addresses, so it gives nothing away and stays right after the next boot.
namespace perfgap::recording {

inline constexpr const char* kernel_index_variable = "PERFGAP_KERNEL_INDEX";
inline constexpr const char* kernel_symbols_file = "/proc/kallsyms";

struct KernelIndexHeader {
    std::array<char, 8> magic{'p', 'g', 'k', 's', 'y', 'm', 's', '1'};
    uint32_t code_size = 0;
    uint32_t functions = 0;
};

struct IndexedFunction {
    uint32_t offset;  // from the start of the kernel's code
    uint32_t name;    // from the first name
};

// Calls `visit` with the address and name of each function, until it returns false. The address is 0 if it is hidden.
template <typename Visitor>
void visit_kernel_functions(const char* path, const Visitor& visit) {
    FILE* file = std::fopen(path, "re");
    if (file == nullptr) return;
    // Each line is like "ffffffff81000000 T name", and for a module goes on with a tab and its name.
    std::array<char, 1024> line;
    while (std::fgets(line.data(), line.size(), file) != nullptr) {
        char* rest = nullptr;
        const uintptr_t address = std::strtoull(line.data(), &rest, 16);
        if (std::strlen(rest) < 4 || std::strchr("tTwW", rest[1]) == nullptr) continue;
        const std::string_view name(rest + 3, std::strcspn(rest + 3, "\t\n"));
        const bool is_padding = name.starts_with("__pfx_");
        if (!is_padding && !visit(address, name)) break;
    }
    std::fclose(file);
}

// 0 if it is hidden from this user. It comes among the first symbols.
inline uintptr_t start_of_kernel_code(const char* path) {
    uintptr_t start = 0;
    visit_kernel_functions(path, [&](uintptr_t address, std::string_view name) {
        if (name == "_stext") start = address;
        return address != 0 && start == 0;
    });
    return start;
}

}  // namespace perfgap::recording
