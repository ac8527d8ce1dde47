#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "jit/run.h"

namespace perfgap::jit {

// Recognises the format by content.
CompilerRun load_run(const Path& path);

// A run for each file, except that those about the same launch become one.
std::vector<CompilerRun> load_runs(const std::vector<std::string>& paths);

}  // namespace perfgap::jit
