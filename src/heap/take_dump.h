#pragma once

#include <sys/types.h>

#include "heap/reader.h"

namespace perfgap::heap {

struct DumpRequest {
    pid_t pid = 0;
    Path file;  // compressed with gzip if it ends in .gz
    bool keep_dead_objects = false;
    bool overwrite = false;
    Path via;  // where the JVM writes first, in its own file system; chosen if empty
    double seconds = 3600;
};

// Has a HotSpot JVM dump its heap. The file appears complete and private to the user, or not at all.
void take_dump(const DumpRequest& request, const Progress& progress);

}  // namespace perfgap::heap
