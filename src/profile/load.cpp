#include "profile/load.h"

#include <algorithm>

#include "base/error.h"
#include "base/lines.h"
#include "base/other_formats.h"
#include "base/text.h"
#include "profile/formats/foreign.h"
#include "profile/formats/recording.h"

namespace perfgap::profile {
namespace {

constexpr uint64_t largest_profile = uint64_t{16} << 30;

Profile read_any(const Input& input, RecordingParts parts, Lines source_lines) {
    // Binary formats and JSON first; then text, from the form that is hardest to mistake.
    const std::string_view start = input.bytes().substr(0, 1 << 18);
    if (is_recording(start)) return read_recording(input.bytes(), input.name(), parts);
    if (is_jfr(start)) return read_jfr(input, source_lines);
    if (is_vernier(start)) return read_vernier(input);
    if (is_stackprof(start)) return read_stackprof(input);
    if (is_speedscope(start)) return read_speedscope(input);
    if (is_pprof(start)) {
        refuse_by_name(start.substr(0, 32), input.name());  // pprof has no mark of its own, and other formats do
        return read_pprof(input, source_lines);
    }
    std::string lines;
    for_each_line(start, [&](std::string_view line, size_t) { lines.append(line).push_back('\n'); });
    if (is_tprof(lines)) return read_tprof(input);
    if (is_perf_script(lines)) return read_perf_script(input);
    if (is_perf_report(lines)) return read_perf_report(input);
    if (is_collapsed(lines)) return read_collapsed(input);
    refuse_by_name(start, input.name());
    throw Error(
        "{} is not a perfgap recording, nor JFR, pprof, stackprof, vernier, speedscope, collapsed stacks, perf script, "
        "perf report or tprof (unknown content at offset 0; a format must show in the first 256 KiB)",
        input.name());
}

Profile load(const Input& input, RecordingParts parts, Lines source_lines) {
    Profile profile = read_any(input, parts, source_lines);
    if (input.cut_short())
        profile.warnings.emplace_back("the compressed file is cut short; this is what could be read");
    return profile;
}

// A counter is 0 before the first reading that has it, and keeps its value after the last.
double counter_at(const std::vector<CounterReading>& readings, const std::string& name, int64_t time) {
    const auto has_counter = [&](const CounterReading& reading) { return reading.totals.contains(name); };
    const auto split = std::ranges::lower_bound(readings, time, {}, &CounterReading::time);
    const auto before = std::find_if(std::make_reverse_iterator(split), readings.rend(), has_counter);
    const auto after = std::find_if(split, readings.end(), has_counter);
    if (before == readings.rend()) return 0;
    const double start = before->totals.at(name);
    if (after == readings.end()) return start;
    const double share = static_cast<double>(time - before->time) / static_cast<double>(after->time - before->time);
    return start + share * (after->totals.at(name) - start);
}

}  // namespace

Profile read_profile(const Input& input, Lines lines) { return load(input, RecordingParts::all, lines); }

Profile load_profile(const Path& path, Lines lines) { return read_profile(Input(path, largest_profile), lines); }

Profile load_processes(const Path& path) {
    return load(Input(path, largest_profile), RecordingParts::processes, Lines::not_needed);
}

std::string choose_event(const Profile& profile, const std::string& wanted, const std::string& file) {
    const std::string name = profile.samples.contains(wanted) ? wanted : to_lower(wanted);
    for (const std::string_view event : {std::string_view(name), std::string_view(profile.main_event), events::cpu}) {
        if (profile.samples.contains(event) && (event == name || name.empty())) return std::string(event);
    }
    // A program that ends before its first sample leaves no event at all.
    if (profile.samples.empty() && (name.empty() || name == events::cpu)) return std::string(events::cpu);
    if (name.empty()) return profile.samples.begin()->first;
    std::string known;
    for (const auto& [event, samples] : profile.samples) known += (known.empty() ? "" : ", ") + event;
    if (known.empty()) known = "none";
    for (const std::string& warning : profile.warnings) known.append("; ").append(warning);  // one may say why
    throw Error("{} has no '{}' samples; it has {}", file, wanted, known);
}

double longest_pause(const Profile& profile, TimeRange range) {
    double longest = 0;
    for (const Pause& pause : profile.pauses) {
        if (range.contains(pause.end)) longest = std::max(longest, pause.seconds());
    }
    return longest;
}

Counters counters_within(const Profile& profile, TimeRange range) {
    Counters growth;
    for (const Process& process : profile.processes) {
        if (process.counters.empty()) continue;
        for (const auto& [name, total] : process.counters.back().totals) {
            if (name == longest_pause_counter) {
                growth[name] = longest_pause(profile, range);
                continue;
            }
            growth[name] +=
                counter_at(process.counters, name, range.end) - counter_at(process.counters, name, range.begin);
        }
    }
    return growth;
}

}  // namespace perfgap::profile
