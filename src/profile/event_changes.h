#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "profile/attribution.h"

// Where two sides differ in what they allocate, wait for and throw. A machine's speed changes no bytes or counts, and
// does not scale waits in proportion, so amounts are compared as they are, with no ruler.
namespace perfgap::profile {

enum class Measure : uint8_t { bytes, objects, lock_seconds, exceptions };
inline constexpr size_t measure_count = 4;

// The amounts per operation of several launches, with names matched across launches and builds.
struct EventTallies {
    struct Site {
        std::string method, type;
        std::string caller;  // the program's own nearest method, if `method` is the JDK's

        auto operator<=>(const Site&) const = default;
    };
    struct OfMeasure {
        std::map<Site, size_t> rows;
        std::vector<std::map<size_t, stats::Cost>> launches;  // A's first
        size_t launches_a = 0;
    };

    std::array<OfMeasure, measure_count> measures;
};

// A launch counts for each event that it recorded, even if that never happened. Add all of A's first.
void add_events(EventTallies& tallies, const Profile& profile, const Work& work, bool is_a);

struct EventChange {
    Measure measure{};
    stats::Difference total;
    std::vector<Part> sites;  // ordered as in Attribution; they add up to the total
};

// One for each measure that both sides recorded. The false discovery rate is shared out among the measures.
std::vector<EventChange> compare_events(const EventTallies& tallies, double false_discovery_rate);

}  // namespace perfgap::profile
