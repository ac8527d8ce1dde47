#include "experiment/code/watch.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/hash.h"
#include "experiment/code/digest.h"
#include "experiment/code/survey.h"

namespace perfgap::experiment {
namespace {

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

struct Stamp {
    uint64_t value = 0;  // changes with each write; 0 if the file is gone
    int64_t written = 0;
};

Stamp stamp_of(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return {};
    const int64_t written = nanoseconds(status.st_ctim);
    return {mix_bits(mix_bits(status.st_ino, status.st_size), written), written};
}

}  // namespace

CodeWatch::CodeWatch(CodeRecord& record) : record_(record) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    began_ = nanoseconds(now);
    for (const auto& [path, file] : record.files) sightings_[path].stamp = stamp_of(path).value;
}

void CodeWatch::add(const Launch& launch) {
    for (const std::string& path : launch.used_paths) {
        if (outputs_.contains(path) || !reported_.emplace(launch.variant, path).second) continue;
        changed_ = true;
        for (const std::string& added : add_used(record_, path, kind_of_file(path), launch.variant)) {
            // One that was written just now gets no stamp, so that the next check takes it for written.
            const Stamp stamp = stamp_of(added);
            sightings_[added].stamp = stamp.written > began_ ? 0 : stamp.value;
        }
    }
}

bool CodeWatch::check() {
    std::vector<std::string> dropped;
    for (auto& [path, file] : record_.files) {
        Sighting& seen = sightings_[path];
        const uint64_t stamp = stamp_of(path).value;
        const bool was_written = std::exchange(seen.stamp, stamp) != stamp;
        seen.being_written = seen.being_written && was_written;
        if (!was_written) continue;
        // A folder's stamp changes with each log that is put there, and looking through it is dear.
        if (file.is_folder() && !seen.being_written) continue;
        const std::optional<uint64_t> digest = digest_of(path, file.kind);
        if (file.kind == UsedFile::input || (!digest && (seen.being_written || file.made))) {
            dropped.push_back(path);
        } else if (seen.being_written) {
            changed_ = changed_ || file.digest != digest || !file.made;
            file.digest = *digest;
            file.made = true;
        } else if (digest != file.digest) {
            throw Error("{} changed while it was being measured; start again when the code is as it should be",
                        short_path(record_, path));
        }
    }
    for (const std::string& path : dropped) {
        record_.files.erase(path);
        outputs_.insert(path);
    }
    return std::exchange(changed_, false) || !dropped.empty();
}

}  // namespace perfgap::experiment
