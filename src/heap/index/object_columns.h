#pragma once

#include "heap/index/facts.h"
#include "heap/index/scratch.h"
#include "heap/reader.h"

namespace perfgap::heap {

// Writes what the dump itself says: each object's address, class, size, values and references, and the address map.
void write_object_columns(const Reader& reader, const Path& index, const ScratchSpace& space, const Progress& progress,
                          Irregularities& irregularities);

}  // namespace perfgap::heap
