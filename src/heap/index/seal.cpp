#include "heap/index/seal.h"

#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <fstream>

#include "base/error.h"
#include "base/parallel.h"
#include "heap/index/cache.h"

namespace perfgap::heap {
namespace {

constexpr auto seal_file = "seal";

struct Seal {
    uint64_t checksum = 0, stamp = 0;
    std::vector<std::string> names;  // of the index's own files

    std::vector<Path> files(const Path& index, std::vector<Path> sources) const {
        for (const std::string& name : names) sources.push_back(index / name);
        return sources;
    }

    void save(const Path& index) const {
        std::string text = fmt::format("{} {}", checksum, stamp);
        for (const std::string& name : names) text += ' ' + name;
        write_file(index / seal_file, text, Readers::owner);
    }
};

// Nothing changes a file without changing its ctime, except the loss of what was not yet on disk.
uint64_t stamp_of_files(const std::vector<Path>& files) {
    std::string text;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> text;
    for (const Path& file : files) {
        struct stat status{};
        if (stat(file.c_str(), &status) != 0) throw_errno("cannot open {}", file.string());
        text += fmt::format(" {} {}.{}", status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    }
    return XXH3_64bits(text.data(), text.size());
}

// Most of a core is holes, which are skipped.
uint64_t checksum_of_range(const Descriptor& file, off_t begin, off_t end, const Path& name) {
    std::vector<char> block(256 << 10);
    uint64_t sum = 0;
    for (off_t at = begin; (at = lseek(file.get(), at, SEEK_DATA)) >= 0 && at < end;) {
        const ssize_t size = pread(file.get(), block.data(), std::min<off_t>(std::ssize(block), end - at), at);
        if (size <= 0) throw_errno("cannot read {}", name.string());
        sum = XXH3_64bits_withSeed(block.data(), size, sum + at);
        at += size;
    }
    return sum;
}

uint64_t checksum_of_files(const std::vector<Path>& files) {
    constexpr uint64_t range = 16 << 20;
    std::vector<uint64_t> sums;
    for (const Path& path : files) {
        const Descriptor file = open_for_reading(path);
        const uint64_t size = sums.emplace_back(file_size(path)), first = sums.size();
        sums.resize(first + (size + range - 1) / range);
        parallel_for(sums.size() - first, [&](size_t i) {
            sums[first + i] = checksum_of_range(file, i * range, std::min(size, (i + 1) * range), path);
        });
    }
    return XXH3_64bits(sums.data(), sums.size() * sizeof(uint64_t));
}

}  // namespace

void seal_index(const Path& index, const std::vector<Path>& sources) {
    Seal seal;
    for (const auto& file : std::filesystem::directory_iterator(index)) seal.names.push_back(file.path().filename());
    std::erase(seal.names, origin_file);
    const std::vector<Path> files = seal.files(index, sources);
    seal.stamp = stamp_of_files(files);
    seal.checksum = checksum_of_files(files);
    seal.save(index);
}

bool seal_holds(const Path& index, const std::vector<Path>& sources) {
    Seal seal;
    std::ifstream text(index / seal_file);
    if (!(text >> seal.checksum >> seal.stamp)) return false;
    for (std::string name; text >> name;) seal.names.push_back(name);
    const std::vector<Path> files = seal.files(index, sources);
    const uint64_t stamp = stamp_of_files(files);
    if (std::exchange(seal.stamp, stamp) == stamp) return true;
    if (checksum_of_files(files) != seal.checksum) return false;
    seal.save(index);
    return true;
}

}  // namespace perfgap::heap
