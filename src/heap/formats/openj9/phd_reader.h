#pragma once

#include "heap/reader.h"

namespace perfgap::heap {

// A portable heap dump of OpenJ9 or IBM's J9, with the javacore beside it if there is one.
std::unique_ptr<Reader> open_phd(const DumpFile& file, const Progress& progress);

}  // namespace perfgap::heap
