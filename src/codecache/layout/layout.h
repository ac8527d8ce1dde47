#pragma once

#include <array>
#include <optional>
#include <vector>

#include "codecache/layout/calls.h"
#include "codecache/layout/collisions.h"
#include "codecache/layout/regions.h"

namespace perfgap::codecache {

// A few regions and pages fit into any CPU's tables, and a few entries into any set.
inline constexpr int64_t harmless_regions = 4, harmless_pages = 64;
inline constexpr double harmless_per_set = 8;
inline constexpr double clearly_worse = 2;  // times what packed code touches, or random addresses collide

// Where the methods lie that some samples fell in.
struct Placement {
    std::vector<SampledMethod> ranked;
    HotSet hot;
    Crossings crossings;
    std::array<Collisions, 3> collisions;

    const Collisions& worst_collisions() const;
};

Placement placement_of(std::span<const CodeRange> code, std::span<const Hit> hits, double share);

// Periods have equal numbers of samples, so that their hot sets can be compared.
struct Period {
    profile::TimeRange range;
    Placement placement;  // for `core_share`
    Usage usage;          // at its end; nothing counts as hot or free
};

inline constexpr double negligible_outdated_share = 0.02;

struct CodeLayout {
    Hits hits;
    Placement placement;  // for `hot_share`
    HotSet core;
    int64_t sampled_lines = 0;
    std::vector<Region> regions;  // at the last sample
    std::vector<Call> crossing_calls;
    std::vector<Period> periods;

    int64_t outdated_samples = 0;  // in hot methods that had been retired or freed by the end
    // From when on those are negligible. Empty if that leaves less than a tenth of the samples.
    std::optional<int64_t> settled;

    // Whether the hot set touches clearly more regions or pages than it needs, or crowds into few sets.
    bool scattered = false, aliased = false;
};

CodeLayout analyse_layout(Hits hits);

Usage usage_at(std::span<const CodeRange> code, int64_t time);

}  // namespace perfgap::codecache
