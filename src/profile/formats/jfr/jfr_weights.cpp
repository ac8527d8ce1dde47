#include "profile/formats/jfr/jfr_weights.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "profile/formats/jfr/jfr_totals.h"

namespace perfgap::profile::jfr {
namespace {

// A positive time: "20 ms", or bare nanoseconds.
std::optional<double> parse_period(const std::string& text) {
    static const RE2 period(R"(([\d.]+) ?(ns|us|ms|s)?)");
    std::string unit;
    double value = 0;
    if (!RE2::FullMatch(text, period, &value, &unit) || value <= 0) return std::nullopt;
    return value * parse_seconds("1" + (unit.empty() ? "ns" : unit));
}

std::optional<double> period_from(const Findings& findings, const char* name) {
    const auto setting = findings.settings.find(name);
    return setting == findings.settings.end() ? std::nullopt : parse_period(setting->second);
}

// Scales each sample from the setting's first value to the one in force at its time.
void follow_period(const Findings& findings, const char* name, std::vector<Sample>& samples) {
    const auto first = period_from(findings, name);
    const auto changes = findings.periods.find(name);
    if (!first || changes == findings.periods.end()) return;
    std::map<int64_t, double> scales;
    for (const auto& [time, value] : changes->second) scales[time] = parse_period(value).value_or(*first) / *first;
    for (Sample& sample : samples) {
        if (const auto next = scales.upper_bound(sample.time); next != scales.begin())
            sample.weight *= std::prev(next)->second;
    }
}

void append(std::vector<Sample>& samples, std::vector<Sample> more) {
    if (samples.empty()) {
        samples = std::move(more);
    } else {
        samples.insert(samples.end(), more.begin(), more.end());
    }
}

void set_event(Profile& profile, std::string_view event, std::vector<Sample> samples, std::optional<double> period) {
    if (samples.empty()) return;
    for (Sample& sample : samples) sample.weight *= period.value_or(1);
    if (!period) profile.units.emplace(event, Unit::number);
    profile.samples[std::string(event)] = std::move(samples);
}

void settle_time(Findings& findings, Profile& profile) {
    const bool from_async_profiler = findings.settings.contains("interval") || findings.settings.contains("event");
    const std::string engine = findings.settings["event"];
    const bool timed = engine.empty() || engine == "cpu" || engine == "itimer" || engine == "ctimer" ||
                       engine == "wall" || engine == "cpu-clock";
    const auto or_default = [&](std::optional<double> period, double usual) {
        return period || !from_async_profiler ? period : usual;
    };
    // To async-profiler, 0 means the default, whatever the other periods in the file are.
    const auto first_given = [&](const char* name, const char* otherwise) {
        return period_from(findings, findings.settings.contains(name) ? name : otherwise);
    };
    const auto cpu_period = timed ? or_default(first_given("interval", "ExecutionSample#period"), 0.01) : std::nullopt;
    const auto wall_period =
        or_default(first_given("wall", findings.settings.contains("wallInterval") ? "wallInterval" : "interval"), 0.05);

    if (!from_async_profiler) follow_period(findings, "ExecutionSample#period", findings.runnable);
    const bool by_wall_clock = engine == "wall" || !findings.asleep.empty();
    append(by_wall_clock ? findings.wall_runnable : findings.by_default, std::move(findings.runnable));
    append(findings.wall_asleep, std::move(findings.asleep));
    if (!findings.cpu_time.empty()) {
        set_event(profile, events::cpu, std::move(findings.cpu_time), 1);
        set_event(profile, "execution", std::move(findings.by_default), cpu_period);
    } else if (!findings.by_default.empty()) {
        set_event(profile, events::cpu, std::move(findings.by_default), cpu_period);
    } else if (findings.datadog_cpu.empty() && findings.wall_runnable.size() + findings.wall_asleep.size() > 0) {
        set_event(profile, events::cpu, findings.wall_runnable, wall_period);
        profile.main_event = events::wall;
    }
    append(findings.wall_runnable, std::move(findings.wall_asleep));
    set_event(profile, events::wall, std::move(findings.wall_runnable), wall_period);
    if (const auto native = profile.samples.find("native"); native != profile.samples.end()) {
        follow_period(findings, "NativeMethodSample#period", native->second);
        set_event(profile, "native", std::move(native->second), period_from(findings, "NativeMethodSample#period"));
    }
}

// With the JVM's own sampler, async-profiler gives each sample the interval or its size, whichever is more. That is
// up to 37% too little for objects near the interval. Its files show the interval and the sizes, so each sample can
// be weighed by its chance instead.
std::optional<double> jvmti_interval(const Findings& findings) {
    if (!findings.settings.contains("alloc") || !findings.outside_tlab.empty()) return std::nullopt;
    const double stated = parse_number(findings.settings.at("alloc")).value_or(0),
                 interval = stated > 0 ? stated : 524287;
    const auto fits = [&](const Sample& sample) { return sample.weight == std::max(interval, sample.objects); };
    return std::ranges::all_of(findings.in_new_tlab, fits) ? std::optional(interval) : std::nullopt;
}

void weigh_objects(std::vector<Sample>& samples, std::optional<double> interval) {
    for (Sample& sample : samples) {
        const double size = sample.objects;
        if (size <= 0) continue;
        if (interval) sample.weight = size / -std::expm1(-size / *interval);
        sample.objects = sample.weight / size;
        sample.chance = std::min(1.0, size / sample.weight);
    }
}

void settle_memory(Findings& findings, Profile& profile) {
    if (findings.settings["writer"] != "perfgap") drop_earlier_allocation(findings, profile);
    const std::optional<double> interval = jvmti_interval(findings);
    if (interval && !findings.in_new_tlab.empty()) {
        profile.warnings.emplace_back(
            "async-profiler's allocation weights are too low for large objects, and were corrected");
    }
    append(findings.in_new_tlab, std::move(findings.outside_tlab));
    weigh_objects(findings.in_new_tlab, interval);
    // Both kinds cover all allocation. The first has every buffer and gives sizes; the second is a thinned form of it.
    const bool has_buffers = !findings.in_new_tlab.empty();
    if (has_buffers && !findings.allocation_samples.empty()) {
        profile.units.emplace("alloc-sample", Unit::bytes);
        set_event(profile, "alloc-sample", std::move(findings.allocation_samples), 1);
    }
    set_event(profile, events::alloc, std::move(has_buffers ? findings.in_new_tlab : findings.allocation_samples), 1);
    if (!findings.live.empty() && !interval && findings.live.front().weight == findings.live.front().objects) {
        profile.warnings.emplace_back(
            "the file does not say how its live objects were chosen, so `live` is not scaled up to the heap");
    }
    weigh_objects(findings.live, interval);
    set_event(profile, events::live, std::move(findings.live), 1);
}

// Two samplers of the same thing must not be added up, so the second gets a name of its own.
void settle_datadog(Findings& findings, Profile& profile) {
    const auto add = [&](std::string_view event, std::vector<Sample> samples, std::optional<double> period) {
        const std::string name = (profile.samples.contains(event) ? "datadog-" : "") + std::string(event);
        if (weighs_bytes(event)) {
            weigh_objects(samples, std::nullopt);
            profile.units.emplace(name, Unit::bytes);
        }
        set_event(profile, name, std::move(samples), period);
    };
    add(events::cpu, std::move(findings.datadog_cpu), period_from(findings, "cpuInterval"));
    add(events::alloc, std::move(findings.datadog_alloc), 1);
    add(events::live, std::move(findings.datadog_live), 1);
    add(events::exception, std::move(findings.datadog_exceptions), std::nullopt);
}

}  // namespace

void settle_weights(Findings findings, Profile& profile) {
    settle_time(findings, profile);
    settle_memory(findings, profile);
    scale_throttled_exceptions(findings, profile);
    set_event(profile, events::exception, std::move(findings.exceptions), 1);
    settle_datadog(findings, profile);
    if (findings.settings.contains("ratelimit"))
        profile.warnings.emplace_back("async-profiler ran with a rate limit, so totals may be too low");
    if (profile.samples.contains("malloc")) profile.units.emplace("malloc", Unit::bytes);
}

}  // namespace perfgap::profile::jfr
