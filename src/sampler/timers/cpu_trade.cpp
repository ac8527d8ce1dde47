#include "sampler/timers/cpu_trade.h"

#include <cstdlib>
#include <utility>

#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

// A move costs up to a millisecond in waiting and cold caches, so shorter epochs slow the programs noticeably.
constexpr int64_t epoch_ns = 32'000'000;

int16_t cache_group_of(int cpu) {
    for (const char* cache : {"3", "2"}) {
        const std::string sharers = first_line("/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/cache/index" +
                                               cache + "/shared_cpu_list");
        if (!sharers.empty()) return static_cast<int16_t>(std::atoi(sharers.c_str()));
    }
    return 0;
}

}  // namespace

CpuTrade::CpuTrade() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &allowed)) cache_group_[cpu] = cache_group_of(cpu);
    }
}

void CpuTrade::on_tick(Place& last) const {
    const int64_t epoch = now() / epoch_ns;
    const int current = sched_getcpu();
    const Place before = std::exchange(last, {epoch, current});
    // The scheduler has placed the thread afresh if it slept through an epoch, or made way for one that moved first.
    if (epoch != before.epoch + 1 || current != before.cpu) return;
    cpu_set_t allowed;
    if (current < 0 || current >= CPU_SETSIZE || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
    for (int step = 1; step < CPU_SETSIZE; ++step) {
        const int next = (current + step) % CPU_SETSIZE;
        if (!CPU_ISSET(next, &allowed) || cache_group_[next] != cache_group_[current]) continue;
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(next, &only);
        if (sched_setaffinity(0, sizeof only, &only) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
        return;
    }
}

}  // namespace perfgap::sampler
