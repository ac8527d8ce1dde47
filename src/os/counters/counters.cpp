#include "os/counters/counters.h"

#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace perfgap::os {
namespace {

// Empty, with errno set, if the kernel refuses.
Descriptor open_counter(const PerfEvent& event, pid_t thread, bool with_kernel, bool from_exec) {
    perf_event_attr attributes{.type = event.type, .size = sizeof attributes, .config = event.config};
    attributes.config1 = event.config1;
    attributes.config2 = event.config2;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.exclude_user = !event.in_user;
    attributes.exclude_kernel = !with_kernel;
    attributes.inherit = 1;
    attributes.disabled = attributes.enable_on_exec = from_exec;
    return Descriptor(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

bool wants_kernel(const PerfEvent& event) { return event.needs_kernel() || (event.in_kernel && may_count_in_kernel()); }

std::string explain_refusal(const PerfEvent& event, int error) {
    if (error == EACCES || error == EPERM) {
        return fmt::format(
            "it is not permitted; run as root, run `sysctl kernel.perf_event_paranoid={}`, or give a container "
            "--cap-add PERFMON",
            event.needs_kernel() ? 1 : 2);
    }
    if (error == ENOSYS) return "this kernel or sandbox has no perf events";
    if (error != ENOENT && error != EOPNOTSUPP && error != EINVAL && error != ENODEV) return std::strerror(error);
    if (!event.is_hardware()) return "this kernel does not offer it";
    return open_counter({.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS}, 0, false, true)
               ? "this CPU has no such counter"
               : "this machine has no hardware counters, as is usual in a virtual machine";
}

std::vector<pid_t> threads_of(pid_t pid) {
    std::error_code gone;
    std::vector<pid_t> threads;
    for (const auto& entry : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid), gone)) {
        threads.push_back(std::stoi(entry.path().filename()));
    }
    if (threads.empty()) throw Error("there is no process {}", pid);
    return threads;
}

// A JVM may have more threads than the usual limit of 1,024 files.
void make_room_for_descriptors(size_t count) {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || count < limit.rlim_cur / 2) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

std::optional<double> EventCount::scaled() const {
    if (running == enabled) return static_cast<double>(raw);
    if (running == 0) return std::nullopt;
    return static_cast<double>(raw) * static_cast<double>(enabled) / static_cast<double>(running);
}

EventCount EventCount::operator+(const EventCount& other) const {
    return {raw + other.raw, enabled + other.enabled, running + other.running};
}

EventCount EventCount::operator-(const EventCount& earlier) const {
    return {raw - earlier.raw, enabled - earlier.enabled, running - earlier.running};
}

EventCounters::EventCounters(const std::vector<pid_t>& threads, const std::vector<PerfEvent>& events, bool from_exec) {
    make_room_for_descriptors(threads.size() * events.size());
    counters_.resize(events.size());
    for (const pid_t thread : threads) {
        for (size_t i = 0; i < events.size(); ++i) {
            Descriptor counter = open_counter(events[i], thread, wants_kernel(events[i]), from_exec);
            const int error = errno;
            if (counter) {
                counters_[i].push_back(std::move(counter));
            } else if (error != ESRCH) {
                throw Error("cannot count {}: {}", events[i].name, explain_refusal(events[i], error));
            }
        }
    }
}

EventCounters EventCounters::of_process(pid_t pid, const std::vector<PerfEvent>& events) {
    return {threads_of(pid), events, false};
}

EventCounters EventCounters::of_commands(pid_t parent, const std::vector<PerfEvent>& events) {
    return {{parent}, events, true};
}

std::vector<EventCount> EventCounters::read() const {
    std::vector<EventCount> totals(counters_.size());
    for (size_t i = 0; i < totals.size(); ++i) {
        for (const Descriptor& counter : counters_[i]) {
            EventCount count;
            if (::read(counter.get(), &count, sizeof count) != sizeof count) throw_errno("cannot read a counter");
            totals[i] = totals[i] + count;
        }
    }
    return totals;
}

std::string why_unavailable(const PerfEvent& event) {
    if (open_counter(event, 0, wants_kernel(event), true)) return {};
    const int error = errno;
    return explain_refusal(event, error);
}

std::vector<PerfEvent> available_presets() {
    std::vector<PerfEvent> events;
    for (const std::string_view name : preset_names) {
        const std::optional<PerfEvent> event = preset_event(name, this_cpu_family());
        if (event && why_unavailable(*event).empty()) events.push_back(*event);
    }
    return events;
}

std::vector<PerfEvent> available_events(const std::vector<std::string_view>& names) {
    std::vector<PerfEvent> events;
    const auto add = [&](PerfEvent event) {
        event.name = to_lower(event.name);
        if (std::ranges::count(events, event.name, &PerfEvent::name) == 0) events.push_back(std::move(event));
    };
    for (const std::string_view name : names) {
        const bool is_set = to_lower(trim(name)) == "hardware";
        const PerfEvent event = find_perf_event(is_set ? preset_names.front() : trim(name));
        if (const std::string why = why_unavailable(event); !why.empty()) {
            throw Error("the event '{}' is unavailable: {}", trim(name), why);
        }
        std::ranges::for_each(is_set ? available_presets() : std::vector{event}, add);
    }
    return events;
}

bool may_count_in_kernel() {
    static const bool permitted =
        static_cast<bool>(open_counter({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}, 0, true, true));
    return permitted;
}

}  // namespace perfgap::os
