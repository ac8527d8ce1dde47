#include "os/kernel_index.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/user_folders.h"
#include "recording/encoding.h"
#include "recording/kernel.h"
#include "recording/kernel_index.h"

namespace perfgap::os {
namespace {

// Under sudo the home may be another user's, who could no longer write to a folder that root made there.
bool is_own_place(Path folder) {
    struct stat status{};
    while (stat(folder.c_str(), &status) != 0 && folder.has_relative_path()) folder = folder.parent_path();
    return status.st_uid == geteuid() && access(folder.c_str(), W_OK) == 0;
}

}  // namespace

std::string index_kernel_symbols(const Path& list) {
    const uintptr_t start = recording::start_of_kernel_code(list.c_str());
    if (start == 0) return {};
    recording::KernelIndexHeader header;
    std::vector<recording::IndexedFunction> functions;
    std::string names;
    recording::visit_kernel_functions(list.c_str(), [&](uintptr_t address, std::string_view name) {
        if (address - start > UINT32_MAX) return true;
        const auto offset = static_cast<uint32_t>(address - start);
        if (name == "_etext") header.code_size = offset;
        functions.push_back({offset, static_cast<uint32_t>(names.size())});
        names.append(name).push_back(0);
        return header.code_size == 0;
    });
    if (header.code_size == 0) return {};
    std::ranges::stable_sort(functions, {}, &recording::IndexedFunction::offset);
    header.functions = functions.size();
    std::string index(recording::bytes_of(header));
    for (const recording::IndexedFunction& function : functions) index += recording::bytes_of(function);
    return index + names;
}

std::optional<Path> cached_kernel_index() {
    utsname system{};
    uname(&system);
    const std::optional<Path> cache = user_cache_folder();
    if (!cache || !recording::can_sample_kernel(system.release) || !is_own_place(*cache)) return std::nullopt;
    try {
        // The notes hold the kernel's build id.
        const uint32_t build = recording::crc32(system.version + read_file("/sys/kernel/notes"));
        Path path = *cache / fmt::format("kernel-{}-{:08x}", system.release, build);
        if (exists(path)) return path;
        const std::string index = index_kernel_symbols(recording::kernel_symbols_file);
        if (index.empty()) return std::nullopt;
        create_directories(*cache);
        write_file(path, index);
        return path;
    } catch (const Error&) {
        return std::nullopt;
    } catch (const std::filesystem::filesystem_error&) {
        return std::nullopt;
    }
}

}  // namespace perfgap::os
