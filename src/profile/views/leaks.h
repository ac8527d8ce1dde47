#pragma once

#include <map>
#include <optional>

#include "profile/views/growth.h"

namespace perfgap::profile {

// A line of the program's own code with one kind of memory that it made, in all processes together.
struct LeakSite {
    Frame frame;  // with the empty name if there was no stack
    recording::Event event = recording::Event::live;
    ProcessId process{};  // that holds the most
    size_t processes = 0;
    SampleTally held;
    double objects = 0;
    std::map<uint32_t, SampleTally> held_by_age;
    NameId main_type{}, caller{};  // those with the most bytes; the caller is another method of the program's own
    std::vector<std::pair<double, double>> births;         // seconds since their process began, and bytes; in order
    std::map<std::pair<NameId, uint64_t>, double> shapes;  // bytes, by the class and size of their objects
    Growth growth;
    bool is_examined = true;     // a collection of the whole heap has shown that it is no garbage
    bool freed_at_exit = false;  // all of this describes the time before

    bool grows() const { return growth.is_leak() && is_examined; }
    bool may_grow() const { return growth.is_leak() && !is_examined; }
};

struct Leaks {
    std::vector<LeakSite> sites;  // the likeliest leak first
    size_t snapshots = 0;         // of the process with the most
    double seconds = 0;           // that the longest process was watched
    double idle_seconds = 0;      // at the end, in all processes
    bool is_examined = true;      // all of the heaps were, near their end
    double least_rate = 0;        // in bytes a second, below which a leak would have had too few samples
};

// `ownership` ranks the frames, by their ids. A site is the innermost frame among those of the highest rank.
Leaks find_leaks(const Profile& profile, std::span<const uint8_t> ownership, uint32_t min_age, double z);

}  // namespace perfgap::profile
