#include "cli/open/given_files.h"

#include <sys/stat.h>

#include <filesystem>

#include "serve/library.h"

namespace perfgap::cli {

GivenFiles::GivenFiles(const std::vector<std::string>& names) {
    namespace fs = std::filesystem;
    for (const std::string& name : names) {
        identities_[name] = identity_of(name);
        std::error_code no_run_directory;
        for (const fs::directory_entry& entry : fs::directory_iterator(fs::path(name) / "launches", no_run_directory)) {
            if (entry.path().extension() == ".rec" && fs::is_regular_file(entry.symlink_status()))
                identities_[entry.path()] = identity_of(entry.path());
        }
    }
}

void GivenFiles::check(const std::string& name) const {
    const auto given = identities_.find(name);
    if (given == identities_.end()) throw serve::Refusal("{} is not among the files that were opened", name);
    if (!std::filesystem::exists(name)) throw Error("{} has been deleted or moved since it was opened", name);
    if (identity_of(name) != given->second)
        throw Error("{} has changed since it was opened; run `perfgap open` again to see it as it is now", name);
}

GivenFiles::Identity GivenFiles::identity_of(const std::string& name) {
    struct stat status{};
    if (stat(name.c_str(), &status) != 0) throw_errno("cannot open {}", name);
    if (S_ISDIR(status.st_mode)) return {status.st_dev, status.st_ino, 0, 0, 0};
    if (!S_ISREG(status.st_mode)) throw UsageError("{} is a pipe or a device; save it in a file and open that", name);
    return {status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace perfgap::cli
