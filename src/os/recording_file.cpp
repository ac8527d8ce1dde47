#include "os/recording_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include "base/error.h"
#include "recording/format.h"

namespace perfgap::os {
namespace {

bool write_mode(const Descriptor& recording, recording::Mode mode) {
    return pwrite(recording.get(), &mode, sizeof mode, offsetof(recording::FileHeader, mode)) == sizeof mode;
}

}  // namespace

// A new file, not the old one emptied: a JVM left over from an earlier run may still be appending to that.
Descriptor create_recording(const Path& path, std::string_view header) {
    if (exists(path) && !is_regular_file(path)) {
        throw Error("cannot record to {}: it is not a regular file", path.string());
    }
    unlink(path.c_str());
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) throw_errno("cannot write {}", path.string());
    try {
        write_all(file.get(), header, path);
    } catch (const Error&) {
        unlink(path.c_str());
        throw;
    }
    return file;
}

Descriptor open_recording(const Path& path) {
    Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!file) throw_errno("cannot write {}", path.string());
    return file;
}

bool holds_chunks(const Path& recording) {
    recording::FileHeader header;
    return std::ifstream(recording).read(reinterpret_cast<char*>(&header), sizeof header) &&
           file_size(recording) > header.size;
}

void set_sampling(const Path& recording, bool on) {
    if (!write_mode(open_recording(recording), on ? recording::Mode::on : recording::Mode::paused))
        throw_errno("cannot write {}", recording.string());
}

bool attend_agents(const Descriptor& recording, uint64_t size_limit) {
    const struct flock lock{.l_type = F_WRLCK, .l_start = recording::collector_lock, .l_len = 1};
    constexpr off_t offset = recording::series_offset + offsetof(recording::SeriesSettings, size_limit);
    return fcntl(recording.get(), F_OFD_SETLK, &lock) == 0 &&
           pwrite(recording.get(), &size_limit, sizeof size_limit, offset) == sizeof size_limit;
}

// If this fails, agents still stop when their time is up or the descriptor is closed.
void ask_agents_to_end(const Descriptor& recording) { write_mode(recording, recording::Mode::ended); }

bool agents_are_writing(const Descriptor& recording) {
    struct flock lock{.l_type = F_WRLCK, .l_start = recording::writers_lock, .l_len = 1};
    return fcntl(recording.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace perfgap::os
