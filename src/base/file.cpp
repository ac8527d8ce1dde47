#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <random>

#include "base/error.h"
#include "base/units.h"

namespace perfgap {

Descriptor open_for_reading(const Path& path) {
    Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw_errno("cannot open {}", path.string());
    return file;
}

Descriptor::~Descriptor() {
    if (fd_ >= 0) close(fd_);
}

std::string read_file(const Path& path, size_t max_bytes) {
    const Descriptor file = open_for_reading(path);
    std::string bytes;
    std::array<char, 1 << 16> block;
    while (true) {
        const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()));
        if (count < 0) throw_errno("cannot read {}", path.string());
        if (count == 0) return bytes;
        bytes.append(block.data(), count);
        if (bytes.size() > max_bytes) {
            throw Error("{} is larger than the limit of {}", path.string(), format_bytes(max_bytes));
        }
    }
}

void write_all(int fd, std::string_view bytes, const Path& name) {
    while (!bytes.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
        if (count < 0) throw_errno("cannot write {}", name.string());
        bytes.remove_prefix(count);
    }
}

Path draft_beside(const Path& path) {
    constexpr size_t longest_start = 230;  // a name has 255 bytes at most
    const std::string start = path.filename().string().substr(0, longest_start);
    return path.parent_path() / fmt::format("{}.{}.tmp", start, std::random_device()());
}

void move_into_place(const Path& draft, const Path& path) {
    if (fdatasync(open_for_reading(draft).get()) != 0 || rename(draft.c_str(), path.c_str()) != 0)
        throw_errno("cannot write {}", path.string());
}

void write_file(const Path& path, std::string_view bytes, Readers readers) {
    struct stat earlier{};
    const bool exists = stat(path.c_str(), &earlier) == 0;
    if (exists && !S_ISREG(earlier.st_mode)) throw Error("cannot write {}: it is not a regular file", path.string());
    const mode_t mode = readers == Readers::owner ? 0600 : exists ? (earlier.st_mode & 0777) | S_IRUSR : 0666;
    const Path draft = draft_beside(path);
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file) throw_errno("cannot write {}", path.string());
    try {
        write_all(file.get(), bytes, path);
        move_into_place(draft, path);
    } catch (const Error&) {
        unlink(draft.c_str());
        throw;
    }
}

MappedFile::MappedFile(const Path& path) : MappedFile(open_for_reading(path), path) {}

MappedFile::MappedFile(const Descriptor& file, const Path& name) {
    struct stat status{};
    if (fstat(file.get(), &status) != 0) throw_errno("cannot read {}", name.string());
    if (!S_ISREG(status.st_mode)) throw Error("{} is not a regular file", name.string());
    if (status.st_size == 0) return;
    void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start == MAP_FAILED) throw_errno("cannot map {}", name.string());
    bytes_ = {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
}

void MappedFile::release(size_t begin, size_t end) const {
    begin -= begin % static_cast<size_t>(getpagesize());
    end = std::min(end, bytes_.size());
    if (begin < end) madvise(const_cast<char*>(bytes_.data()) + begin, end - begin, MADV_DONTNEED);
}

MappedFile::~MappedFile() {
    if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

}  // namespace perfgap
