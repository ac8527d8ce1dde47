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

// Reads a whole file, pipe or /proc entry; "-" is standard input. Input above `max_bytes` is refused.
std::string read_file(const Path& path, size_t max_bytes = size_t{1} << 30);

// Writes all of `bytes`. `name` is for the error message.
void write_all(int fd, std::string_view bytes, const Path& name);

// Replaces the file in one step, so that a crash or a full disk leaves the old content and never half of the new.
void write_file(const Path& path, std::string_view bytes);

// A regular file mapped read-only.
class MappedFile {
public:
    explicit MappedFile(const Path& path);
    MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
    MappedFile& operator=(MappedFile&&) = delete;
    ~MappedFile();

    std::string_view bytes() const { return bytes_; }

private:
    std::string_view bytes_;
};

}  // namespace perfgap
