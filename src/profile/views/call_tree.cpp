#include "profile/views/call_tree.h"

#include <algorithm>
#include <array>

namespace perfgap::profile {
namespace {

// The table takes the low bits of a hash, and the identity would give it only the name's.
struct MixBits {
    size_t operator()(uint64_t key) const { return key * 0x9e3779b97f4a7c15 >> 32; }
};

using WeightByKind = std::array<float, index_of(FrameKind::kernel) + 1>;

}  // namespace

CallTree call_tree(const Profile& profile, Samples samples) {
    const StackTallies tallies = tally_stacks(profile, samples);
    CallTree tree;
    std::vector<uint32_t> merged(profile.stacks.size()), tree_names(profile.names.size());
    std::vector<WeightByKind> weights(1);
    tsl::robin_map<uint64_t, uint32_t, MixBits> children;
    for (size_t node = 1; node < profile.stacks.size(); ++node) {
        if (tallies.total[node].empty()) continue;
        const Frame& frame = profile.frame(profile.stacks[node].frame);
        uint32_t& name = tree_names[index_of(frame.symbol)];
        if (name == 0) {
            name = tree.names.size();
            tree.names.push_back(profile.names[frame.symbol]);
        }
        const uint32_t parent = merged[index_of(profile.stacks[node].caller)];
        const auto [child, is_new] = children.try_emplace(uint64_t{parent} << 32 | name, tree.nodes.size());
        if (is_new) {
            tree.nodes.push_back({parent, name});
            weights.emplace_back();
        }
        merged[node] = child->second;
        tree.nodes[child->second].self += tallies.self[node];
        weights[child->second][index_of(frame.kind)] += static_cast<float>(tallies.total[node].weight);
    }
    for (size_t node = 1; node < weights.size(); ++node) {
        tree.nodes[node].kind = static_cast<FrameKind>(std::ranges::max_element(weights[node]) - weights[node].begin());
    }
    if (!tallies.self[0].empty()) {
        merged[0] = tree.nodes.size();
        tree.nodes.push_back({.name = static_cast<uint32_t>(tree.names.size()), .self = tallies.self[0]});
        tree.names.emplace_back(no_stack);
    }
    tree.node_of_stack = std::move(merged);
    return tree;
}

}  // namespace perfgap::profile
