#include "os/continuous/rotated_files.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <re2/re2.h>
#include <unistd.h>

#include <ctime>
#include <tuple>

#include "base/error.h"
#include "base/units.h"

namespace perfgap::os {
namespace {

constexpr const char* unfinished_suffix = ".part";

bool name_is_taken(const Path& path) {
    struct stat status{};
    return lstat(path.c_str(), &status) == 0;
}

}  // namespace

bool RotatedFiles::File::is_in_place() const {
    const auto traits = [](const struct stat& of) {
        return std::tuple(of.st_dev, of.st_ino, of.st_size, of.st_mtim.tv_sec, of.st_mtim.tv_nsec);
    };
    struct stat now{};
    return lstat(path.c_str(), &now) == 0 && traits(now) == traits(status);
}

RotatedFiles::RotatedFiles(const Path& name, uint64_t limit)
    : folder_(name.parent_path()), prefix_(name.stem().string() + '-'), extension_(name.extension()), limit_(limit) {
    if (is_directory(name) || !name.has_filename()) {
        throw UsageError("name the files and not only their folder, as in -o {}", (name / "app.pgr").string());
    }
    const Path folder = folder_ / ".";
    std::error_code reported_below;
    std::filesystem::create_directories(folder, reported_below);
    if (access(folder.c_str(), R_OK | W_OK | X_OK) != 0) throw_errno("cannot write {}", pattern());
    const RE2 rotated(RE2::QuoteMeta(prefix_) + R"(\d{8}T\d{6}Z-\d+.*)", RE2::Latin1);
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        struct stat status{};
        if (RE2::FullMatch(entry.path().filename().native(), rotated) && stat(entry.path().c_str(), &status) == 0) {
            foreign_bytes_ += status.st_size;
        }
    }
}

std::string RotatedFiles::pattern() const { return folder_ / (prefix_ + '*' + extension_); }

void RotatedFiles::create(uint32_t part, std::string_view header) {
    File file;
    for (std::time_t time = std::time(nullptr); file.path.empty(); ++time) {
        const std::string name =
            folder_ / fmt::format("{}{:%Y%m%dT%H%M%SZ}-{:06}{}", prefix_, fmt::gmtime(time), part, extension_);
        if (!name_is_taken(name) && !name_is_taken(name + unfinished_suffix)) file.path = name + unfinished_suffix;
    }
    const Descriptor created(open(file.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!created || fstat(created.get(), &file.status) != 0) throw_errno("cannot write {}", file.path.string());
    files_[part] = file;
    ++made_;
    append(part, header);
}

void RotatedFiles::append(uint32_t part, std::string_view bytes) {
    if (!has(part)) return;
    make_room(bytes.size(), part);
    const auto found = files_.find(part);
    if (found == files_.end()) return;
    File& file = found->second;
    const Descriptor opened(open(file.path.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!opened && errno != ENOENT) throw_errno("cannot write {}", file.path.string());
    if (struct stat now{}; !opened || fstat(opened.get(), &now) != 0 || now.st_ino != file.status.st_ino) {
        forget(found);
        return;
    }
    try {
        write_all(opened.get(), bytes, file.path);
    } catch (const Error&) {
        std::ignore = ftruncate(opened.get(), file.status.st_size);
        fstat(opened.get(), &file.status);
        throw;
    }
    bytes_ -= file.status.st_size;
    fstat(opened.get(), &file.status);
    bytes_ += file.status.st_size;
}

void RotatedFiles::finish(uint32_t part) {
    const auto found = files_.find(part);
    if (found == files_.end() || !found->second.is_in_place()) return;
    File& file = found->second;
    const Path finished = Path(file.path).replace_extension();
    if (file.status.st_size == 0) {  // the disk had no room for its header
        unlink(file.path.c_str());
        forget(found);
    } else if (!name_is_taken(finished) && rename(file.path.c_str(), finished.c_str()) == 0) {
        file.path = finished;
    }
}

void RotatedFiles::make_room(uint64_t bytes, uint32_t for_part) {
    if (bytes_ + bytes <= limit_) return;
    for (auto file = files_.begin(); file != files_.end();) {
        file = file->second.is_in_place() ? std::next(file) : forget(file);
    }
    if (has(for_part) && files_[for_part].status.st_size + bytes > limit_) {
        throw Error("one file alone would pass the disk limit of {}; raise --disk-limit",
                    format_bytes(static_cast<double>(limit_)));
    }
    while (bytes_ + bytes > limit_ && has(for_part)) {
        const Path& oldest = files_.begin()->second.path;
        if (unlink(oldest.c_str()) != 0 && errno != ENOENT) throw_errno("cannot delete {}", oldest.string());
        forget(files_.begin());
        ++deleted_;
    }
}

RotatedFiles::Files::iterator RotatedFiles::forget(Files::iterator file) {
    bytes_ -= file->second.status.st_size;
    return files_.erase(file);
}

std::vector<Path> RotatedFiles::paths() const {
    std::vector<Path> paths;
    for (const auto& [part, file] : files_) {
        if (file.is_in_place()) paths.push_back(file.path);
    }
    return paths;
}

}  // namespace perfgap::os
