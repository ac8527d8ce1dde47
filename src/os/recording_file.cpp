#include "os/recording_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "recording/format.h"

namespace perfgap::os {

// A new file, not the old one emptied: a JVM left over from an earlier run may still be appending to that.
Descriptor create_recording(const Path& path, std::string_view header) {
    if (exists(path) && !is_regular_file(path)) {
        throw Error("cannot record to {}: it is not a regular file", path.string());
    }
    unlink(path.c_str());
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) throw_errno("cannot write {}", path.string());
    write_all(file.get(), header, path);
    return file;
}

void set_sampling(const Path& recording, bool on) {
    const auto mode = on ? recording::Mode::on : recording::Mode::paused;
    const Descriptor file(open(recording.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || pwrite(file.get(), &mode, sizeof mode, offsetof(recording::FileHeader, mode)) != sizeof mode) {
        throw_errno("cannot write {}", recording.string());
    }
}

}  // namespace perfgap::os
