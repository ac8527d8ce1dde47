#pragma once

#include <map>
#include <optional>
#include <string>

namespace perfgap::os {

// What follows from the totals of the preset events, each where both of its events were counted.
struct HardwareRatios {
    std::optional<double> instructions_per_cycle;
    std::optional<double> memory_stall_share;                   // of cycles
    std::map<std::string, double> misses_per_kilo_instruction;  // by event
};

inline HardwareRatios hardware_ratios(const std::map<std::string, double>& totals) {
    const auto ratio = [&](const char* part, const char* base) {
        const bool known = totals.contains(part) && totals.contains(base) && totals.at(base) > 0;
        return known ? std::optional(totals.at(part) / totals.at(base)) : std::nullopt;
    };
    HardwareRatios ratios{ratio("instructions", "cycles"), ratio("memory-stalls", "cycles")};
    for (const char* misses : {"llc-misses", "dtlb-misses", "itlb-misses"}) {
        if (const auto rate = ratio(misses, "instructions")) ratios.misses_per_kilo_instruction[misses] = 1000 * *rate;
    }
    return ratios;
}

}  // namespace perfgap::os
