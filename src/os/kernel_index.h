#pragma once

#include <optional>

#include "base/file.h"

namespace perfgap::os {

// The content of the file that recording/kernel_index.h describes; empty if the list hides its addresses.
std::string index_kernel_symbols(const Path& list);

// That file for the running kernel, which is made in the user's cache if it is not there. There is none if agents would
// have no use for it, or if it cannot be written; they then read the kernel's list themselves.
std::optional<Path> cached_kernel_index();

}  // namespace perfgap::os
