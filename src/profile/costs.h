#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "profile/child_index.h"
#include "profile/profile.h"
#include "stats/differential.h"

namespace perfgap::profile {

// The cost per operation of several launches on one call tree, with names matched across launches and builds.
struct Costs {
    struct Node {
        uint32_t caller = 0;  // lower than the node's own index; node 0 is the root
        NameId symbol{};
        FrameKind kind = FrameKind::native;
    };
    struct Entry {
        uint32_t node = 0;
        NameId module{}, process{};
        stats::Cost cost;
        bool is_bound = false;  // not seen, but what a cut-off list allows; see bound_unlisted
    };
    struct Launch {
        std::vector<Entry> entries;
        double sample_cost = 0;              // what a usual sample stands for
        std::map<NameId, double> cut_lists;  // as in Profile, by module
    };

    Names names;
    std::vector<Node> nodes{Node{}};
    std::vector<Launch> launches;
    ChildIndex<Node> children;
};

// The name of CPU time that was used outside the sampled processes.
inline constexpr std::string_view other_processes = "(other processes)";

struct Work {
    TimeRange range;
    double operations = 1;
    double unsampled = 0;  // weight that belongs to `other_processes`
};

// Carries one profile's names and stacks over to the shared tree, each only once and only if a sample needs it.
class CostReader {
public:
    CostReader(Costs& costs, const Profile& profile);

    // The profiler's own samples are left out. `label` becomes each entry's module.
    Costs::Launch read(std::span<const Sample> samples, const Work& work, NameId Sample::* label = &Sample::module);
    NameId symbol_of(const Frame& frame);

private:
    using NameCache = std::vector<std::optional<NameId>>;

    NameId translate(NameId name, NameCache& cache, std::string (*stabilize)(std::string_view));
    uint32_t node_of(StackId leaf);

    Costs& costs_;
    const Profile& profile_;
    NameCache symbols_, files_;
    std::vector<NameId> processes_;
    std::vector<uint32_t> nodes_;
    std::vector<StackId> pending_;
};

// Empty if the profile does not have the event.
std::span<const Sample> samples_of(const Profile& profile, std::string_view event);

// One row for each value of `row_of`, which gives `no_row` for an entry that is to be left out.
inline constexpr size_t no_row = -1;
template <typename RowOf>
stats::CostMatrix gather(std::span<const Costs::Launch> launches, size_t rows, RowOf row_of) {
    stats::CostMatrix matrix(rows, launches.size());
    for (size_t launch = 0; launch < launches.size(); ++launch) {
        for (const Costs::Entry& entry : launches[launch].entries) {
            if (const size_t row = row_of(entry); row != no_row) matrix[row][launch] += entry.cost;
        }
    }
    return matrix;
}

// A symbol that a cut-off list leaves out is not known to be absent. This gives it the cost that it has in other
// launches, as far as the list allows, so that only the change that is certain shows.
void bound_unlisted(Costs& costs);

}  // namespace perfgap::profile
