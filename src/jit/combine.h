#pragma once

#include <vector>

#include "jit/run.h"

namespace perfgap::jit {

// Joins the runs that describe one launch from different sources, taking each kind of fact from the one that tells
// most. HotSpot numbers its compilations as they are requested, so two launches agree on which method and tier each
// number stands for only if their JITs did the very same.
std::vector<CompilerRun> combine_launches(std::vector<CompilerRun> runs);

}  // namespace perfgap::jit
