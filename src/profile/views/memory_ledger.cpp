#include "profile/views/memory_ledger.h"

#include <algorithm>
#include <numeric>

namespace perfgap::profile {
namespace {

// A fork shares its files' pages, and the rest from what it began with.
MemoryBytes shared_parts(const MemoryReading& reading, const MemoryReading& first) {
    MemoryBytes shared;
    if (reading.shared == 0) return shared;
    for (const MemoryPart part : recording::all_memory_parts)
        shared[part] = part == MemoryPart::mapped ? 0 : std::min(reading.bytes[part], first.bytes[part]);
    const double files = std::min({reading.shared, reading.bytes[MemoryPart::mapped], first.bytes[MemoryPart::mapped]});
    // More than it began with, if it has forked in turn.
    if (reading.shared - files > shared.total()) {
        shared = reading.bytes;
        shared[MemoryPart::mapped] -= files;
    }
    const double share = std::min(1.0, (reading.shared - files) / std::max(shared.total(), 1.0));
    for (double& bytes : shared.amounts) bytes *= share;
    shared[MemoryPart::mapped] += files;
    return shared;
}

struct LivingProcess {
    const Process* process;
    const MemoryReading* reading;

    int64_t end() const {
        return std::max(process->memory.back().time, process->counters.empty() ? 0 : process->counters.back().time);
    }
};

// Processes are read at different times, so their proportional shares would not add up. Each counts with the pages
// that are its own, and what the forks share counts only as far as no older process can hold it.
MemoryBytes sum_of(std::span<const LivingProcess> oldest_first) {
    MemoryBytes sum, unheld;
    double largest_holder = 0;
    for (const auto& [process, reading] : oldest_first) {
        MemoryBytes shared = shared_parts(*reading, process->memory.front());
        for (const MemoryPart part : recording::all_memory_parts) sum[part] += reading->bytes[part] - shared[part];
        const double all = shared.total();
        if (all - largest_holder > unheld.total()) {
            for (double& bytes : shared.amounts) bytes *= (all - largest_holder) / all;
            unheld = shared;
        }
        if (!process->runtime.kind().is_jvm) largest_holder = std::max(largest_holder, reading->bytes.total() - all);
    }
    for (const MemoryPart part : recording::all_memory_parts) sum[part] += unheld[part];
    return sum;
}

}  // namespace

std::vector<MemoryReading> memory_ledger(const Profile& profile, TimeRange range) {
    std::vector<LivingProcess> readings, living;
    for (const Process& process : profile.processes) {
        for (const MemoryReading& reading : process.memory) readings.push_back({&process, &reading});
    }
    std::ranges::stable_sort(readings, {}, [](const LivingProcess& one) { return one.reading->time; });
    std::vector<MemoryReading> ledger;
    for (const LivingProcess& next : readings) {
        const int64_t time = next.reading->time;
        std::erase_if(living, [&](const LivingProcess& one) { return one.end() < time; });
        const auto known = std::ranges::find(living, next.process, &LivingProcess::process);
        (known != living.end() ? *known : living.emplace_back()) = next;
        if (range.contains(time)) ledger.push_back({.time = time, .bytes = sum_of(living), .processes = living.size()});
    }
    return ledger;
}

const MemoryReading& peak_of(std::span<const MemoryReading> ledger) {
    return *std::ranges::max_element(ledger, {}, [](const MemoryReading& reading) { return reading.bytes.total(); });
}

const MemoryReading& last_of(std::span<const MemoryReading> ledger) {
    constexpr int64_t second = 1'000'000'000;
    const int64_t since = ledger.back().time - std::max((ledger.back().time - ledger.front().time) / 10, second);
    const MemoryReading* last = &ledger.back();
    for (auto reading = ledger.rbegin(); reading != ledger.rend() && reading->time >= since; ++reading) {
        if (reading->processes > last->processes) last = &*reading;
    }
    return *last;
}

std::optional<LateGrowth> late_growth(const Profile& profile, std::span<const MemoryReading> ledger) {
    int64_t end = 0;
    for (const LiveSnapshot& snapshot : profile.snapshots)
        end = std::max(end, snapshot.at_exit ? snapshot.examined : 0);
    if (end != 0) ledger = {ledger.begin(), std::ranges::lower_bound(ledger, end, {}, &MemoryReading::time)};
    if (ledger.empty()) return std::nullopt;
    const MemoryReading& last = last_of(ledger);
    // Its workers may have started long after their master.
    const int64_t begin = std::ranges::find(ledger, last.processes, &MemoryReading::processes)->time;
    const MemoryReading& middle =
        *std::prev(std::ranges::upper_bound(ledger, std::midpoint(begin, last.time), {}, &MemoryReading::time));
    if (middle.time >= last.time) return std::nullopt;
    LateGrowth growth{static_cast<double>(last.time - middle.time) / 1e9, middle.bytes.total()};
    for (const MemoryPart part : recording::all_memory_parts)
        growth.by_part[part == MemoryPart::free_heap ? MemoryPart::heap : part] +=
            last.bytes[part] - middle.bytes[part];
    return growth;
}

}  // namespace perfgap::profile
