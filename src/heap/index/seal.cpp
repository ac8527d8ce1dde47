#include "heap/index/seal.h"

#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>

#include "base/error.h"
#include "base/parallel.h"
#include "heap/index/cache.h"
#include "heap/index/scratch.h"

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

uint64_t checksum_of_file(const Path& path) {
    constexpr uint64_t range = 16 << 20;
    const Descriptor file = open_for_reading(path);
    const uint64_t size = file_size(path);
    std::vector<uint64_t> sums((size + range - 1) / range);
    parallel_for(sums.size(), [&](size_t i) {
        sums[i] = checksum_of_range(file, i * range, std::min(size, (i + 1) * range), path);
    });
    return XXH3_64bits_withSeed(sums.data(), sums.size() * sizeof(uint64_t), size);
}

uint64_t checksum_of_files(const std::vector<Path>& files, const std::function<uint64_t(const Path&)>& checksum) {
    std::vector<uint64_t> sums(files.size());
    std::ranges::transform(files, sums.begin(), checksum);
    return XXH3_64bits(sums.data(), sums.size() * sizeof(uint64_t));
}

Seal blank_seal(const Path& index) {
    Seal seal;
    for (const auto& file : std::filesystem::directory_iterator(index)) seal.names.push_back(file.path().filename());
    std::erase_if(seal.names,
                  [](std::string_view name) { return name == origin_file || name.starts_with(temporary_prefix); });
    return seal;
}

}  // namespace

uint64_t Sealer::checksum(const Path& file) {
    Known& known = known_[file];
    if (const uint64_t stamp = stamp_of_files({file}); stamp != known.stamp) known = {stamp, checksum_of_file(file)};
    return known.checksum;
}

void Sealer::read_ahead() {
    for (const Path& file : blank_seal(index_).files(index_, sources_)) checksum(file);
}

void Sealer::seal() {
    Seal seal = blank_seal(index_);
    const std::vector<Path> files = seal.files(index_, sources_);
    seal.stamp = stamp_of_files(files);
    seal.checksum = checksum_of_files(files, [&](const Path& file) { return checksum(file); });
    seal.save(index_);
}

bool seal_holds(const Path& index, const std::vector<Path>& sources) {
    Seal seal;
    std::ifstream text(index / seal_file);
    if (!(text >> seal.checksum >> seal.stamp)) return false;
    for (std::string name; text >> name;) seal.names.push_back(name);
    const std::vector<Path> files = seal.files(index, sources);
    const uint64_t stamp = stamp_of_files(files);
    if (std::exchange(seal.stamp, stamp) == stamp) return true;
    if (checksum_of_files(files, checksum_of_file) != seal.checksum) return false;
    seal.save(index);
    return true;
}

}  // namespace perfgap::heap
