#include "heap/index/scratch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "base/cgroups.h"
#include "base/error.h"
#include "base/units.h"

namespace perfgap::heap {
namespace {

constexpr uint64_t unlimited = UINT64_MAX;

uint64_t available_memory() {
    std::ifstream info("/proc/meminfo");
    for (std::string word; info >> word;) {
        if (uint64_t kibibytes = 0; word == "MemAvailable:" && info >> kibibytes) return kibibytes << 10;
    }
    return unlimited;
}

uint64_t cgroup_limit() {
    uint64_t least = unlimited;
    for (const Path& group : cgroup_folders("memory")) {
        for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
            if (uint64_t limit = 0; std::ifstream(group / file) >> limit) least = std::min(least, limit);
        }
    }
    return least;
}

uint64_t memory_allowed() {
    rlimit data{};
    getrlimit(RLIMIT_DATA, &data);
    return std::min<uint64_t>({available_memory(), cgroup_limit(), data.rlim_cur});
}

}  // namespace

ScratchSpace scratch_space_for(uint64_t objects, const Path& directory, std::optional<uint64_t> memory) {
    constexpr uint64_t bytes_per_object = 32, fixed_bytes = 64 << 20;
    return {directory, objects * bytes_per_object + fixed_bytes > (memory ? *memory : memory_allowed())};
}

Descriptor temporary_file(const Path& directory) {
    std::string name = directory / fmt::format("{}XXXXXX", temporary_prefix);
    Descriptor file(mkostemp(name.data(), O_CLOEXEC));
    if (!file) throw_errno("cannot make a file in {}", directory.string());
    unlink(name.c_str());
    return file;
}

void* map_scratch(const ScratchSpace& space, size_t bytes) {
    if (bytes == 0) return nullptr;
    Descriptor file;
    if (space.in_files) {
        file = temporary_file(space.directory);
        // Reserved now, as a full disk would later show only as a SIGBUS.
        errno = posix_fallocate(file.get(), 0, static_cast<off_t>(bytes));
        if (errno != 0) throw_errno("cannot reserve {} in {}", format_bytes(bytes), space.directory.string());
    }
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, file.get(), 0);
    if (start == MAP_FAILED) throw_errno("cannot map {} of working memory", format_bytes(bytes));
    // Graph walks jump about, and would miss the TLB at most steps with small pages.
    if (!file && bytes >= 8 << 20) madvise(start, bytes, MADV_HUGEPAGE);
    return start;
}

void release_scratch(void* start, size_t bytes) {
    const size_t page = getpagesize();
    if (std::align(page, page, start, bytes) != nullptr) madvise(start, bytes - bytes % page, MADV_DONTNEED);
}

void unmap_scratch(void* start, size_t bytes) {
    if (start != nullptr) munmap(start, bytes);
}

}  // namespace perfgap::heap
