#include "profile/views/neighbours.h"

#include <algorithm>
#include <tuple>

namespace perfgap::profile {

Neighbours neighbours_of(const Profile& profile, Samples samples, NameId symbol) {
    // A key is a name's id, or the one after the last for `no_caller`.
    const auto start = static_cast<uint32_t>(profile.names.size());
    const auto name_of = [&](size_t node) -> uint32_t {
        return node == 0 ? start : index_of(profile.frame(profile.stacks[node].frame).symbol);
    };
    std::vector<uint32_t> callers(profile.stacks.size(), no_key), callees = callers;
    for (size_t node = 1; node < profile.stacks.size(); ++node) {
        const uint32_t callee = name_of(node), caller = name_of(index_of(profile.stacks[node].caller));
        if (callee == index_of(symbol)) callers[node] = caller;
        if (caller == index_of(symbol)) callees[node] = callee;
    }

    const StackTallies tallies(profile, samples);
    const auto ranked = [&](const std::vector<uint32_t>& key_of_node) {
        const std::vector<SampleTally> totals = total_by_key(profile, tallies, key_of_node, start + 1);
        std::vector<Neighbour> found;
        for (uint32_t key = 0; key <= start; ++key) {
            if (totals[key].empty()) continue;
            found.push_back({std::string(key == start ? no_caller : profile.names[NameId{key}]), totals[key]});
        }
        std::ranges::sort(found, [](const Neighbour& x, const Neighbour& y) {
            return std::tie(y.tally, x.name) < std::tie(x.tally, y.name);
        });
        return found;
    };
    return {ranked(callers), ranked(callees)};
}

}  // namespace perfgap::profile
