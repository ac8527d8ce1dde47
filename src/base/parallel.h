#pragma once

#include <cstddef>
#include <functional>

namespace perfgap {

// The CPUs that this process may run on, or as many as its quota of CPU time can keep busy.
size_t usable_cpus();

// Calls `body` once for each index below `count`, on all usable CPUs. Rethrows the exception of the lowest index.
void parallel_for(size_t count, const std::function<void(size_t)>& body);

// The same for two tasks.
void parallel_pair(const std::function<void()>& first, const std::function<void()>& second);

// The same, where `prepare` returns what must be done for its index one at a time and in order. At most `most_ahead`
// indexes are between their two steps.
void parallel_then_in_order(size_t count, size_t most_ahead,
                            const std::function<std::function<void()>(size_t)>& prepare);

}  // namespace perfgap
