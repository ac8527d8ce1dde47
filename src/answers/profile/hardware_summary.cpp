#include "answers/profile/hardware_summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "os/counters/hardware_ratios.h"
#include "profile/views/event_totals.h"

namespace perfgap::answers {

void add_hardware_summary(const profile::Profile& profile, double z, report::Document& document) {
    const profile::EventTotals events = profile::totals_of_events(profile);
    const auto add = [&](std::string key, double value, const std::string& part, const char* base) {
        const double factor = events.reach_of_ratio(part, base, z);
        std::ranges::replace(key, '-', '_');
        document.summary.insert(document.summary.end(), {{key, "", report::number(value)},
                                                         {key + "_low", "", report::number(value / factor)},
                                                         {key + "_high", "", report::number(value * factor)}});
        return fmt::format("{} ({} to {})", format_number(value), format_number(value / factor),
                           format_number(value * factor));
    };
    const os::HardwareRatios ratios = os::hardware_ratios(events.totals);
    if (const auto ipc = ratios.instructions_per_cycle) {
        document.headline.push_back(
            fmt::format("Instructions per cycle: {}.", add("ipc", *ipc, "instructions", "cycles")));
    }
    if (const auto share = ratios.memory_stall_share) {
        document.headline.push_back(fmt::format("Of 100 cycles, {} wait for memory.",
                                                add("memory_stall_pct", 100 * *share, "memory-stalls", "cycles")));
    }
    for (const auto& [event, rate] : ratios.misses_per_kilo_instruction) {
        document.headline.push_back(
            fmt::format("{} per 1,000 instructions: {}.", event, add(event + "_pki", rate, event, "instructions")));
    }
}

}  // namespace perfgap::answers
