#include "base/destination.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"

namespace perfgap {
namespace {

bool names_own_descriptor(const Path& path) {
    std::error_code absent;
    return equivalent(path.parent_path(), "/proc/self/fd", absent) && is_symlink(path, absent);
}

// The last link may dangle. One to a descriptor, as /dev/stdout is, is not followed further.
Path follow_links(const Path& name) {
    Path path = absolute(name);
    while (is_symlink(path) && !names_own_descriptor(path)) path = path.parent_path() / read_symlink(path);
    return path;
}

}  // namespace

Destination::Destination(Path name, OutputKind kind) : name_(std::move(name)), kind_(std::move(kind)) {
    const Path path = name_ == "-" ? "/dev/stdout" : name_;
    struct stat status{};
    // This also rules out loops of links, and links that the kernel would not follow.
    const bool exists = stat(path.c_str(), &status) == 0;
    if (!exists && errno != ENOENT) throw_errno("cannot write {}", name_.string());
    const Path target = follow_links(path);
    if (names_own_descriptor(target)) {
        stream_ = std::stoi(target.filename());
        if ((fcntl(stream_, F_GETFL) & O_ACCMODE) == O_RDONLY)
            throw Error("cannot write {}: it is open only for reading", name_.string());
        return;
    }
    if (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)) {
        if (access(path.c_str(), W_OK) != 0) throw_errno("cannot write {}", name_.string());
        return;
    }
    file_ = target;
    check_content();
    if (access(file_.parent_path().c_str(), W_OK | X_OK) != 0) throw_errno("cannot write {}", name_.string());
}

const Path& Destination::file() const {
    if (file_.empty()) throw Error("cannot write {} to {}: it is not a regular file", kind_.name, name_.string());
    return file_;
}

void Destination::check_content() const {
    if (!exists(file_)) return;
    if (!is_regular_file(file_)) throw Error("cannot write {}: it is not a regular file", name_.string());
    const MappedFile earlier(file_);
    if (!earlier.bytes().empty() && !kind_.recognises(earlier.bytes())) {
        throw UsageError("that would overwrite {}, which is not {}; give another name, or delete the file first",
                         name_.string(), kind_.name);
    }
    if (access(file_.c_str(), W_OK) != 0) throw_errno("cannot write {}", name_.string());
}

void Destination::write(std::string_view bytes, Readers readers) const {
    if (!file_.empty()) {
        check_content();  // again, as the work may have taken hours
        return write_file(file_, bytes, readers);
    }
    // Opening a descriptor's name anew would lose its position, and with it what a log holds already.
    const Descriptor stream(stream_ >= 0 ? fcntl(stream_, F_DUPFD_CLOEXEC, 0)
                                         : open(name_.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC));
    struct stat status{};
    if (!stream || fstat(stream.get(), &status) != 0) throw_errno("cannot write {}", name_.string());
    if (readers == Readers::owner && S_ISREG(status.st_mode) && fchmod(stream.get(), 0600) != 0)
        throw_errno("cannot make {} private", name_.string());
    write_all(stream.get(), bytes, name_ == "-" ? "standard output" : name_);
}

void Destination::replace_with(const Path& draft) const {
    check_content();
    move_into_place(draft, file());
}

}  // namespace perfgap
