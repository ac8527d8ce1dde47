#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace perfgap {

using Path = std::filesystem::path;

// Owns a file descriptor.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor();

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

// "-" is standard input.
Descriptor open_for_reading(const Path& path);

// Reads a whole file, pipe or /proc entry; "-" is standard input. Input above `max_bytes` is refused.
std::string read_file(const Path& path, size_t max_bytes = size_t{1} << 30);

// Writes all of `bytes`. `name` is for the error message.
void write_all(int fd, std::string_view bytes, const Path& name);

enum class Readers : bool { as_usual, owner };

// Replaces the file in one step, so that a crash or a full disk leaves the old content and never half of the new. It is
// for perfgap's own files: a name that the user gave needs a Destination.
void write_file(const Path& path, std::string_view bytes, Readers readers = Readers::as_usual);

// The same in two steps: a name for the new content, and its move to the final name once it is on disk.
Path draft_beside(const Path& path);
void move_into_place(const Path& draft, const Path& path);

// A regular file mapped read-only.
class MappedFile {
public:
    explicit MappedFile(const Path& path);
    MappedFile(const Descriptor& file, const Path& name);
    MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
    MappedFile& operator=(MappedFile&&) = delete;
    ~MappedFile();

    std::string_view bytes() const { return bytes_; }

    // Takes the pages of a range out of this process's memory. They come back from the file when next read.
    void release(size_t begin = 0, size_t end = std::string_view::npos) const;

private:
    std::string_view bytes_;
};

}  // namespace perfgap
