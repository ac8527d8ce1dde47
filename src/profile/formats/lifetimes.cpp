#include "profile/formats/lifetimes.h"

#include <tsl/robin_map.h>

namespace perfgap::profile {
namespace {

void follow_from(const LiveSnapshot& before, LiveSnapshot& after, Profile& profile) {
    tsl::robin_map<uint64_t, uint32_t> ages;
    const auto identity = [](const Sample& sample) { return sample.time * uint64_t{31} + index_of(sample.thread); };
    for (const Sample& sample : after.samples) ages[identity(sample)] = sample.age;
    size_t stayed = 0, aged = 0;
    for (const Sample& sample : before.samples) {
        if (const auto later = ages.find(identity(sample)); later == ages.end()) {
            profile.deaths.push_back({sample, after.time});
        } else {
            ++stayed;
            aged += later->second > sample.age ? 1 : 0;
        }
    }
    // Ruby's old objects age in minor collections too.
    const bool is_whole =
        stayed > 0 && aged == stayed && profile.processes[index_of(after.process)].runtime.kind().is_jvm;
    after.examined = is_whole ? after.time : before.examined;
}

}  // namespace

void infer_lifetimes(Profile& profile) {
    if (!profile.deaths.empty() || std::ranges::any_of(profile.snapshots, &LiveSnapshot::examined)) return;
    std::map<ProcessId, const LiveSnapshot*> last;
    for (LiveSnapshot& snapshot : profile.snapshots) {
        if (const LiveSnapshot* before = last[snapshot.process]) follow_from(*before, snapshot, profile);
        last[snapshot.process] = &snapshot;
    }
}

}  // namespace perfgap::profile
