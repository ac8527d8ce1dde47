#pragma once

#include <map>
#include <set>

#include "os/continuous/rotated_files.h"
#include "os/continuous/spool.h"

namespace perfgap::os {

struct Rotation {
    double seconds = 0;       // 0 for no limit
    uint64_t file_bytes = 0;  // 0 for a tenth of the disk limit
    uint64_t disk_limit = 1 << 30;
};

// Tells agents when to begin a new part, and deals their chunks out to one file for each part.
class ContinuousRecording {
public:
    // Throws a UsageError if the rules contradict each other.
    ContinuousRecording(const Path& name, const Rotation& rules);

    // Call it before an agent opens that file.
    void take_from(const Descriptor& spool);
    Spool& spool() { return spool_.value(); }

    // Call it ten times a second, with the time in seconds. After an Error, only `finish` is of use.
    void collect(double time);
    // Gives the last files their names.
    void finish();

    const RotatedFiles& files() const { return files_; }

private:
    struct OpenPart {
        std::set<uint64_t> writers;  // the processes that have not moved on to a later part
        uint64_t bytes = 0;
        uint64_t opening_bytes = 0;  // what processes had to say again
        double superseded = 0;
    };

    void deal(std::optional<recording::ChunkHeader> header, std::string_view bytes);
    bool current_is_full() const;
    void finish_abandoned(double time);

    const Rotation rules_;
    RotatedFiles files_;
    std::optional<Spool> spool_;
    std::map<uint32_t, OpenPart> open_;
    uint32_t current_ = recording::first_part;
    std::optional<double> current_began_;
};

}  // namespace perfgap::os
