#include "profile/views/held.h"

namespace perfgap::profile {

Samples held_in(const LiveSnapshot& snapshot, recording::Event event) {
    if (event == recording::Event::live) return snapshot.samples;
    const auto found = snapshot.outside_heap.find(event);
    return found != snapshot.outside_heap.end() ? Samples(found->second) : Samples();
}

std::vector<Sample> held_at_end(const Profile& profile, recording::Event event) {
    std::map<ProcessId, Samples> last;
    for (const LiveSnapshot& snapshot : profile.snapshots) last[snapshot.process] = held_in(snapshot, event);
    std::vector<Sample> held;
    for (const auto& [process, samples] : last) held.insert(held.end(), samples.begin(), samples.end());
    return held;
}

std::string_view memory_kind(recording::Event event) {
    if (event == recording::Event::unfreed) return events::malloc;
    return event == recording::Event::live ? "heap" : name_of(event);
}

}  // namespace perfgap::profile
