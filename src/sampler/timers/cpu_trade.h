#pragma once

#include <sched.h>

#include <array>
#include <cstdint>

namespace perfgap::sampler {

// Moves running threads round the CPUs in step with the system's clock. Programs that run side by side then swap
// places on the same tick, and so share the luck of each core.
class CpuTrade {
public:
    // Where and when a thread had its last tick.
    struct Place {
        int64_t epoch = 0;
        int cpu = -1;
    };

    CpuTrade();

    // To be called on each tick by the running thread, in a signal handler: the thread's own mask is back before the
    // program can look at it.
    void on_tick(Place& last) const;

private:
    // For each CPU, the lowest one that shares its last-level cache. A move beyond that cache would cost too much.
    std::array<int16_t, CPU_SETSIZE> cache_group_{};
};

}  // namespace perfgap::sampler
