#pragma once

#include "heap/reader.h"

namespace perfgap::heap {

bool is_classic_dump(std::string_view start);

// The text dump of OpenJ9's -Xdump:heap:opts=CLASSIC, with the javacore beside it if there is one.
std::unique_ptr<Reader> open_classic_dump(const DumpFile& file, const Progress& progress);

}  // namespace perfgap::heap
