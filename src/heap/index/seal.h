#pragma once

#include <map>
#include <vector>

#include "base/file.h"

// An index is not forced to disk, so a power cut can tear it, and a dump can be rewritten with its size and date kept.
// The seal shows both. It is a checksum of the index and its sources, with a note of when that last held.
namespace perfgap::heap {

class Sealer {
public:
    Sealer(Path index, std::vector<Path> sources) : index_(std::move(index)), sources_(std::move(sources)) {}

    // Reads the files that are there already. Unless they change, `seal` will not read them again.
    void read_ahead();
    void seal();

private:
    struct Known {
        uint64_t stamp = 0, checksum = 0;
    };
    uint64_t checksum(const Path& file);

    Path index_;
    std::vector<Path> sources_;
    std::map<Path, Known> known_;
};

// Reads the files only if the machine has restarted, or one of them has been touched, since the last check.
bool seal_holds(const Path& index, const std::vector<Path>& sources);

}  // namespace perfgap::heap
