#pragma once

#include <map>
#include <optional>

#include "profile/views/tally.h"

namespace perfgap::profile {

// An allocating method in one process, with what it held in the last snapshot.
struct LeakSite {
    std::string name;
    ProcessId process{};
    SampleTally held;
    std::map<uint32_t, SampleTally> held_by_age;
    std::string main_type;      // the class with the most bytes
    std::string caller;         // for a method of the JDK, the program's own that has the most bytes
    std::vector<double> bytes;  // in each of its process's snapshots
    // In bytes a second: the lesser of the least-squares slopes over all snapshots and over the later half, so that
    // what filled up once does not count. Empty with fewer than two snapshots.
    std::optional<WeightEstimate> growth;

    bool grows() const { return growth && growth->low > 0; }
};

struct Leaks {
    std::map<ProcessId, std::vector<const LiveSnapshot*>> snapshots;  // in order of time, and one for each time
    std::vector<LeakSite> sites;                                      // the likeliest leak first
};

Leaks find_leaks(const Profile& profile, uint32_t min_age, double z);

}  // namespace perfgap::profile
