#pragma once

#include <cstddef>
#include <functional>

namespace perfgap {

// The CPUs that this process may run on.
size_t usable_cpus();

// Calls `body` once for each index below `count`, on all usable CPUs. Rethrows the exception of the lowest index.
void parallel_for(size_t count, const std::function<void(size_t)>& body);

}  // namespace perfgap
