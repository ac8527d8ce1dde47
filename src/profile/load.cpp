#include "profile/load.h"

#include <algorithm>

#include "base/error.h"
#include "profile/formats/recording.h"

namespace perfgap::profile {
namespace {

Profile load(const Path& path, RecordingParts parts) {
    const MappedFile file(path);
    if (file.bytes().empty()) throw Error("{} is empty", path.string());
    if (!is_recording(file.bytes())) {
        throw Error("{} is not a perfgap recording (unknown content at offset 0); `perfgap record` makes one",
                    path.string());
    }
    return read_recording(file.bytes(), path.string(), parts);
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

Profile load_profile(const Path& path) { return load(path, RecordingParts::all); }

Profile load_processes(const Path& path) { return load(path, RecordingParts::processes); }

Counters counters_within(const Profile& profile, TimeRange range) {
    Counters growth;
    for (const Process& process : profile.processes) {
        if (process.counters.empty()) continue;
        for (const auto& [name, total] : process.counters.back().totals) {
            growth[name] +=
                counter_at(process.counters, name, range.end) - counter_at(process.counters, name, range.begin);
        }
    }
    return growth;
}

}  // namespace perfgap::profile
