#pragma once

#include "heap/queries/containers.h"
#include "heap/queries/holders.h"
#include "heap/reader.h"

namespace perfgap::heap {

// Adds all the parts that spare a question a pass over the heap, the most useful first. Other processes take up each
// as soon as it is there.
void complete_index(const Containers& containers, const Holders& holders, const Progress& progress);

}  // namespace perfgap::heap
