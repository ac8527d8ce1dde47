#pragma once

#include "heap/reader.h"

namespace perfgap::heap {

std::unique_ptr<Reader> open_hprof(const DumpFile& file, const Progress& progress);

}  // namespace perfgap::heap
