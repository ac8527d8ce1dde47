#pragma once

#include <vector>

#include "base/file.h"

// An index is not forced to disk, so a power cut can tear it, and a dump can be rewritten with its size and date kept.
// The seal shows both. It is a checksum of the index and its sources, with a note of when that last held.
namespace perfgap::heap {

void seal_index(const Path& index, const std::vector<Path>& sources);

// Reads the files only if the machine has restarted, or one of them has been touched, since the last check.
bool seal_holds(const Path& index, const std::vector<Path>& sources);

}  // namespace perfgap::heap
