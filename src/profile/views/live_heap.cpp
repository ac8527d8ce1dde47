#include "profile/views/live_heap.h"

#include <algorithm>
#include <numeric>

#include "profile/views/held.h"

namespace perfgap::profile {
namespace {

double bytes_of_samples(Samples samples) {
    return std::accumulate(samples.begin(), samples.end(), 0.0,
                           [](double sum, const Sample& sample) { return sum + sample.weight; });
}

// Of each process, the largest of the snapshots that count.
std::vector<Sample> fullest_snapshots(const Profile& profile, recording::Event event, bool takes_unexamined) {
    struct Fullest {
        Samples samples;
        double bytes = 0;
        int64_t examined = 0;
    };
    std::map<ProcessId, Fullest> fullest;
    for (const LiveSnapshot& snapshot : profile.snapshots) {
        Fullest& best = fullest[snapshot.process];
        const bool follows_whole_collection = std::exchange(best.examined, snapshot.examined) != snapshot.examined;
        const bool counts =
            profile.processes[index_of(snapshot.process)].seeks_peak ? follows_whole_collection : takes_unexamined;
        const Samples samples = held_in(snapshot, event);
        if (const double bytes = bytes_of_samples(samples); (counts || snapshot.at_exit) && bytes >= best.bytes)
            best = {samples, bytes, best.examined};
    }
    std::vector<Sample> all;
    for (const auto& [process, best] : fullest) all.insert(all.end(), best.samples.begin(), best.samples.end());
    return all;
}

}  // namespace

std::optional<double> counted_live_heap(const Profile& profile) {
    std::optional<double> sum;
    for (const Process& process : profile.processes) {
        const auto most = std::ranges::max_element(process.memory, {}, &MemoryReading::live_heap);
        if (most == process.memory.end() || most->live_heap == 0) return std::nullopt;
        sum = sum.value_or(0) + most->live_heap;
    }
    return sum;
}

std::optional<double> sampled_live_heap(const Profile& profile) {
    if (std::ranges::none_of(profile.snapshots, &LiveSnapshot::at_exit)) return std::nullopt;
    return bytes_of_samples(known_to_live(profile, recording::Event::live));
}

std::vector<Sample> known_to_live(const Profile& profile, recording::Event event) {
    return fullest_snapshots(profile, event, false);
}

std::vector<Sample> held_at_peak(const Profile& profile, recording::Event event) {
    return fullest_snapshots(profile, event, true);
}

}  // namespace perfgap::profile
