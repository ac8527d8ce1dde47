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

// Has a JVM dump its heap: HotSpot as HPROF, and OpenJ9 as a system core or, if the name says so, as PHD. A recorded
// Ruby does too. The file appears complete and private to the user, or not at all.
void take_dump(const DumpRequest& request, const Progress& progress);

// What keeps OpenJ9 from writing a system core, in that process or in one started from here. Empty if nothing does.
std::string why_no_cores(pid_t pid = 0);

}  // namespace perfgap::heap
