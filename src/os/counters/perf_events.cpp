#include "os/counters/perf_events.h"

#include <dlfcn.h>
#include <linux/perf_event.h>  // first, or libpfm4 defines its own copy
#include <perfmon/pfmlib_perf_event.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

namespace perfgap::os {
namespace {

auto* pfm_encoder() {
#ifdef PERFGAP_STATIC
    pfm_initialize();
    return &pfm_get_os_event_encoding;
#else
    // Loaded on demand: relocating its tables would slow every start, and add to the peak memory of each command
    // forked.
    void* library = dlopen("libpfm.so.4", RTLD_LAZY);
    if (library == nullptr) throw Error("names of perf events need the package libpfm4: {}", dlerror());
    reinterpret_cast<decltype(&pfm_initialize)>(dlsym(library, "pfm_initialize"))();
    return reinterpret_cast<decltype(&pfm_get_os_event_encoding)>(dlsym(library, "pfm_get_os_event_encoding"));
#endif
}

std::optional<PerfEvent> pfm_event(const std::string& name) {
    static auto* const encode = pfm_encoder();
    perf_event_attr attributes{};
    pfm_perf_encode_arg_t request{.attr = &attributes, .size = sizeof request};
    if (encode(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS) return std::nullopt;
    return PerfEvent{.type = attributes.type,
                     .config = attributes.config,
                     .config1 = attributes.config1,
                     .config2 = attributes.config2,
                     .in_user = attributes.exclude_user == 0,
                     .in_kernel = attributes.exclude_kernel == 0};
}

std::optional<PerfEvent> tracepoint_event(const std::string& name) {
    std::string group, point;
    if (!RE2::FullMatch(name, R"(([\w-]+):(\w+))", &group, &point)) return std::nullopt;
    const Path id = Path("/sys/kernel/tracing/events") / group / point / "id";
    if (access(id.c_str(), R_OK) != 0) return std::nullopt;
    return PerfEvent{.type = PERF_TYPE_TRACEPOINT, .config = static_cast<uint64_t>(parse_count(trim(read_file(id))))};
}

std::optional<PerfEvent> event_without_modifier(const std::string& name) {
    const std::string lower = to_lower(name);
    if (std::ranges::count(preset_names, lower) > 0) {
        const CpuFamily& family = this_cpu_family();
        if (auto preset = preset_event(lower, family)) return preset;
        throw Error("the event '{}' is unavailable: {}", name,
                    family.name.empty() ? "perfgap knows no such counter for this CPU; give a raw code"
                                        : fmt::format("{} has no such counter", family.name));
    }
    if (uint64_t code = 0; RE2::FullMatch(lower, "r(?:0x)?([0-9a-f]{1,16})", RE2::Hex(&code))) {
        return PerfEvent{.type = PERF_TYPE_RAW, .config = code};
    }
    if (auto tracepoint = tracepoint_event(name)) return tracepoint;
    return pfm_event(name);
}

}  // namespace

bool PerfEvent::is_hardware() const { return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT; }

bool PerfEvent::needs_kernel() const {
    const bool of_scheduler = config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                              config == PERF_COUNT_SW_CGROUP_SWITCHES;
    return !in_user || type == PERF_TYPE_TRACEPOINT || (type == PERF_TYPE_SOFTWARE && of_scheduler);
}

PerfEvent find_perf_event(std::string_view name) {
    const bool user_only = name.ends_with(":u"), kernel_only = name.ends_with(":k");
    auto event = event_without_modifier(std::string(name.substr(0, name.size() - (user_only || kernel_only ? 2 : 0))));
    if (!event) {
        throw UsageError(
            "'{}' is no event that this machine knows; see --help and `perf list`, or give a raw code such as r11c",
            name);
    }
    event->name = name;
    event->in_user = event->in_user && !kernel_only;
    event->in_kernel = event->in_kernel && !user_only;
    if (event->needs_kernel() && !event->in_kernel) throw UsageError("{} happens only in the kernel", name);
    return *event;
}

}  // namespace perfgap::os
