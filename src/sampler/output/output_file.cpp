#include "sampler/output/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "sampler/host/quiet_writes.h"
#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

// F_OFD_GETLK and F_OFD_SETLK, which the headers of glibc 2.17 lack.
constexpr int test_file_lock = 36, set_file_lock = 37;

bool is_usable(const recording::FileHeader& header) {
    return header.magic == recording::file_magic && header.version == recording::format_version &&
           header.size >= recording::counters_offset && header.mode <= recording::Mode::on &&
           header.interval_ns >= recording::min_interval_ns && header.interval_ns <= recording::max_interval_ns;
}

bool read_settings(int fd, const recording::FileHeader& header, recording::EventSettings& settings) {
    return pread(fd, &settings, sizeof settings, sizeof header) == sizeof settings &&
           settings.alloc_interval <= recording::max_alloc_interval;
}

bool read_counters(int fd, size_t count, std::vector<recording::SampledCounter>& counters) {
    if (count > recording::max_sampled_counters) return false;
    counters.resize(count);
    const auto size = static_cast<ssize_t>(count * sizeof(recording::SampledCounter));
    return pread(fd, counters.data(), size, recording::counters_offset) == size &&
           std::ranges::all_of(counters, [](const auto& counter) { return counter.name.back() == 0; });
}

void give_up(const std::string& path, const std::string& cause) {
    complain("cannot record to " + path + ": " + cause + "; the program goes on without recording");
}

// A short write means that there is no room, which the next one confirms.
bool write_whole(int fd, std::string_view bytes) {
    const QuietWrites quiet;
    while (!bytes.empty()) {
        const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
        if (written <= 0) return false;
        bytes.remove_prefix(written);
    }
    return true;
}

}  // namespace

std::optional<OutputFile> OutputFile::open(const std::string& path) {
    OutputFile file;
    file.path_ = path;
    file.fd_ = ::open(path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY);
    if (file.fd_ < 0) {
        // perfgap renames or removes a file of such a name when its recording ends.
        if (errno != ENOENT || !path.ends_with(".tmp")) give_up(path, std::strerror(errno));
        return std::nullopt;
    }
    // Before the mode is read, so that perfgap either sees this writer or has turned it away.
    const struct flock lock{.l_type = F_RDLCK, .l_start = recording::writers_lock, .l_len = 1};
    fcntl(file.fd_, set_file_lock, &lock);
    struct stat status{};
    if (fstat(file.fd_, &status) != 0 ||
        pread(file.fd_, &file.header_, sizeof file.header_, 0) != sizeof file.header_ || !is_usable(file.header_) ||
        !read_settings(file.fd_, file.header_, file.settings_) ||
        !read_counters(file.fd_, file.settings_.counters, file.counters_)) {
        ::close(file.fd_);
        if (file.header_.magic != recording::file_magic || file.header_.mode != recording::Mode::ended)
            give_up(path, "it was not started by this version of `perfgap record`");
        return std::nullopt;
    }
    file.device_ = status.st_dev;
    file.inode_ = status.st_ino;
    file.series_ = file.current_series();
    if (file.recorder_has_gone()) {
        file.close();
        return std::nullopt;
    }
    return file;
}

recording::Suspects OutputFile::read_suspects() const {
    const size_t begin = recording::counters_offset + counters_.size() * sizeof(recording::SampledCounter);
    if (header_.size <= begin) return {};
    std::string bytes(std::min(header_.size - begin, recording::most_suspect_bytes), '\0');
    const ssize_t size = pread(fd_, bytes.data(), bytes.size(), static_cast<off_t>(begin));
    return recording::decode_suspects(std::string_view(bytes).substr(0, std::max<ssize_t>(size, 0)));
}

bool OutputFile::is_still_ours() const {
    struct stat status{};
    return fstat(fd_, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

void OutputFile::close() const {
    if (is_still_ours()) ::close(fd_);
}

recording::Mode OutputFile::current_mode() const {
    if (!is_still_ours()) return header_.mode;
    if (series_.id == 0 && recorder_has_gone()) return recording::Mode::ended;
    recording::Mode mode = header_.mode;
    return pread(fd_, &mode, sizeof mode, offsetof(recording::FileHeader, mode)) == sizeof mode ? mode : header_.mode;
}

// Twice the same, because a read may meet a write halfway.
recording::SeriesSettings OutputFile::current_series() const {
    recording::SeriesSettings before, after;
    do {
        before = after;
        if (!is_still_ours() || pread(fd_, &after, sizeof after, recording::series_offset) != sizeof after) {
            return series_;
        }
    } while (before != after);
    return after;
}

bool OutputFile::recorder_has_gone() const {
    struct flock lock{.l_type = F_RDLCK, .l_start = recording::collector_lock, .l_len = 1};
    return series_.size_limit != 0 && fcntl(fd_, test_file_lock, &lock) == 0 && lock.l_type == F_UNLCK;
}

const char* OutputFile::why_abandoned() const {
    if (series_.id == 0) return nullptr;
    if (recorder_has_gone()) return "`perfgap record` has gone";
    const auto size = static_cast<uint64_t>(lseek(fd_, 0, SEEK_END));
    return size > current_series().size_limit ? "`perfgap record` does not keep up" : nullptr;
}

bool OutputFile::append(std::string_view chunk) const {
    if (!is_still_ours()) {
        give_up(path_, "the program has closed it");
        return false;
    }
    if (const char* cause = why_abandoned()) {
        give_up(path_, cause);
        return false;
    }
    if (write_whole(fd_, chunk)) return true;
    give_up(path_, std::strerror(errno));
    return false;
}

}  // namespace perfgap::sampler
