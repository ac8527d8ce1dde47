#include <linux/perf_event.h>
#include <re2/re2.h>

#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "os/counters/perf_events.h"

namespace perfgap::os {
namespace {

constexpr uint64_t x86_code(uint64_t event, uint64_t umask, uint64_t cmask = 0) {
    return event | umask << 8 | cmask << 24;
}

// The events bear these names in the kernel's tools/perf/pmu-events.
constexpr uint64_t cycle_activity_stalls_ldm_pending = x86_code(0xa3, 0x06, 6),
                   cycle_activity_stalls_mem_any = x86_code(0xa3, 0x14, 20),
                   exe_activity_bound_on_loads = x86_code(0xa6, 0x21, 5),
                   ex_no_retire_load_not_complete = x86_code(0xd6, 0xa2), stall_backend_mem = 0x4005;

// longest_lat_cache.miss, dtlb_load_misses.walk_completed and itlb_misses.walk_completed
constexpr CpuFamily intel(std::string_view name, uint64_t stalls, uint64_t dtlb_event, uint64_t itlb_event) {
    return {name, stalls, x86_code(0x2e, 0x41), x86_code(dtlb_event, 0x0e), x86_code(itlb_event, 0x0e)};
}

// ls_dmnd_fills_from_sys from near and far DRAM, ls_l1_d_tlb_miss.all_l2_miss and bp_l1_tlb_miss_l2_tlb_miss
constexpr CpuFamily zen(int generation, std::string_view name) {
    return {name, generation >= 4 ? ex_no_retire_load_not_complete : 0, generation >= 2 ? x86_code(0x43, 0x48) : 0,
            x86_code(0x45, 0xf0), x86_code(0x85, generation >= 3 ? 0x0f : 0x07)};
}

// ll_cache_miss_rd, dtlb_walk and itlb_walk
constexpr CpuFamily neoverse(std::string_view name, uint64_t stalls) { return {name, stalls, 0x37, 0x34, 0x35}; }

struct FamilyRule {
    const char* models;  // a pattern of vendor, family and hexadecimal model, or of Arm's implementer and part
    CpuFamily family;
};

// The first that fits decides. Intel's CPUs with two kinds of core are left out: a code means something else on each.
constexpr auto family_rules = std::to_array<FamilyRule>({
    {"GenuineIntel-6-(3c|3f|45|46|3d|47|4f|56)",
     intel("Intel Haswell or Broadwell", cycle_activity_stalls_ldm_pending, 0x08, 0x85)},
    {"GenuineIntel-6-(4e|5e|8e|9e|a5|a6|55|6a|6c|7d|7e|8c|8d|a7)",
     intel("Intel Skylake to Ice Lake", cycle_activity_stalls_mem_any, 0x08, 0x85)},
    {"GenuineIntel-6-(8f|cf|ad|ae)",
     intel("Intel Sapphire to Granite Rapids", exe_activity_bound_on_loads, 0x12, 0x11)},
    {"AuthenticAMD-23-[012].", zen(1, "AMD Zen")},
    {"AuthenticAMD-23-..", zen(2, "AMD Zen 2")},
    {"AuthenticAMD-25-[0245].", zen(3, "AMD Zen 3")},
    {"AuthenticAMD-25-..", zen(4, "AMD Zen 4")},
    {"AuthenticAMD-26-[012467].", zen(5, "AMD Zen 5")},
    {"0x41-0xd0c", neoverse("Arm Neoverse N1", 0)},
    {"0x41-0xd(40|49|4f)", neoverse("Arm Neoverse V1, N2 or V2", stall_backend_mem)},
});

std::string cpuinfo_field(std::string_view cpuinfo, std::string_view name) {
    std::string value;
    RE2::PartialMatch({cpuinfo.data(), cpuinfo.size()}, fmt::format(R"((?m)^{}\s*: *(\S+))", name), &value);
    return value;
}

std::string cpu_identity(std::string_view cpuinfo) {
    const auto field = [&](std::string_view name) { return cpuinfo_field(cpuinfo, name); };
    if (field("vendor_id").empty()) return field("CPU implementer") + '-' + field("CPU part");
    return fmt::format("{}-{}-{:02x}", field("vendor_id"), field("cpu family"), std::atoi(field("model").c_str()));
}

}  // namespace

CpuFamily cpu_family(std::string_view cpuinfo) {
    const std::string identity = cpu_identity(cpuinfo);
    for (const FamilyRule& rule : family_rules) {
        if (RE2::FullMatch(identity, rule.models)) return rule.family;
    }
    return {};
}

const CpuFamily& this_cpu_family() {
    static const CpuFamily family = cpu_family(read_file("/proc/cpuinfo"));
    return family;
}

std::optional<PerfEvent> preset_event(std::string_view name, const CpuFamily& family) {
    const auto event = [&](uint32_t type, uint64_t config) { return PerfEvent{std::string(name), type, config}; };
    const auto misses = [&](uint64_t raw, uint64_t cache) {
        return raw != 0 ? event(PERF_TYPE_RAW, raw)
                        : event(PERF_TYPE_HW_CACHE,
                                cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
    };
    if (name == "cycles") return event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    if (name == "instructions") return event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    if (name == "llc-misses") return misses(family.llc_misses, PERF_COUNT_HW_CACHE_LL);
    if (name == "dtlb-misses") return misses(family.dtlb_misses, PERF_COUNT_HW_CACHE_DTLB);
    if (name == "itlb-misses") return misses(family.itlb_misses, PERF_COUNT_HW_CACHE_ITLB);
    if (name == "memory-stalls" && family.memory_stalls != 0) return event(PERF_TYPE_RAW, family.memory_stalls);
    return std::nullopt;
}

}  // namespace perfgap::os
