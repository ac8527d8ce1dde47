#pragma once

#include <sys/stat.h>

#include <map>
#include <vector>

#include "base/file.h"

namespace perfgap::os {

// The files of one continuous recording, one for each part. For `app.pgr` they are named like
// `app-20260131T120000Z-000001.pgr`, with `.part` behind until they are finished.
//
// Together they never pass the limit. Only these files are deleted for it, the oldest first; one that someone else has
// moved or changed is left alone and no longer counts.
class RotatedFiles {
public:
    // Throws if the folder cannot be written.
    RotatedFiles(const Path& name, uint64_t limit);

    bool has(uint32_t part) const { return files_.contains(part); }
    void create(uint32_t part, std::string_view header);
    // Does nothing if the part's file is gone. Throws, and leaves the file as it was, if there is no room.
    void append(uint32_t part, std::string_view bytes);
    void finish(uint32_t part);

    std::string pattern() const;  // as for a shell
    // The bytes in files that fit the pattern and were not made here.
    uint64_t foreign_bytes() const { return foreign_bytes_; }

    std::vector<Path> paths() const;
    uint64_t bytes() const { return bytes_; }
    uint64_t made() const { return made_; }
    uint64_t deleted() const { return deleted_; }

private:
    struct File {
        Path path;
        struct stat status{};  // as it was left

        bool is_in_place() const;  // and unchanged
    };
    using Files = std::map<uint32_t, File>;

    void make_room(uint64_t bytes, uint32_t for_part);
    Files::iterator forget(Files::iterator file);

    const Path folder_;
    const std::string prefix_, extension_;
    const uint64_t limit_;
    Files files_;
    uint64_t bytes_ = 0, made_ = 0, deleted_ = 0, foreign_bytes_ = 0;
};

}  // namespace perfgap::os
