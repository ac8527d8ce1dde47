#include "profile/views/call_tree.h"

#include <algorithm>

#include "base/large_vectors.h"
#include "profile/child_index.h"

namespace perfgap::profile {
namespace {

// By stack node, with all callees. It is above 0 wherever there is a sample.
std::vector<float> rough_weights(const Profile& profile, Samples samples) {
    std::vector<float> weights = large_vector<float>(profile.stacks.size());
    for (const Sample& sample : samples)
        weights[index_of(sample.stack)] += static_cast<float>(sample.weight > 1e-30 ? sample.weight : 1e-30);
    for (size_t node = weights.size() - 1; node > 0; --node) {
        if (const size_t caller = index_of(profile.stacks[node].caller); caller > 0) weights[caller] += weights[node];
    }
    return weights;
}

// Boyer and Moore's majority vote, with weights.
void vote_for_kind(FrameKind kind, float weight, FrameKind& leader, float& lead) {
    lead += kind == leader ? weight : -weight;
    if (lead >= 0) return;
    leader = kind;
    lead = -lead;
}

}  // namespace

CallTree call_tree(const Profile& profile, Samples samples) {
    const std::vector<float> weights = rough_weights(profile, samples);
    CallTree tree{.kinds = {FrameKind::native}, .node_of_stack = large_vector<uint32_t>(weights.size())};
    // A name for each frame keeps the many visits of the loop below within a small table.
    struct Named {
        uint32_t name = 0;
        FrameKind kind{};
    };
    std::vector<Named> frames(profile.frames.size());
    std::vector<uint32_t> tree_names(profile.names.size());
    std::vector<float> leads(1);
    reserve_large(tree.nodes, weights.size() + 1);
    reserve_large(tree.kinds, weights.size() + 1);
    reserve_large(leads, weights.size() + 1);
    ChildIndex<CallTree::Node> children;
    const auto add = [&](CallTree::Node wanted, FrameKind kind, float weight) __attribute__((always_inline)) {
        const uint32_t node = children.find_or_add(tree.nodes, wanted);
        if (node == leads.size()) {
            tree.kinds.push_back(kind);
            leads.push_back(weight);
        } else {
            vote_for_kind(kind, weight, tree.kinds[node], leads[node]);
        }
        return node;
    };
    const auto add_name = [&](std::string_view name) {
        tree.names.emplace_back(name);
        return static_cast<uint32_t>(tree.names.size() - 1);
    };
    for (size_t stack = 1; stack < weights.size(); ++stack) {
        if (weights[stack] == 0) continue;
        const auto [caller, frame] = profile.stacks[stack];
        Named& named = frames[index_of(frame)];
        if (named.name == 0) {
            const NameId symbol = profile.frame(frame).symbol;
            uint32_t& name = tree_names[index_of(symbol)];
            if (name == 0) name = add_name(profile.names[symbol]);
            named = {name, profile.frame(frame).kind};
        }
        tree.node_of_stack[stack] = add({tree.node_of_stack[index_of(caller)], named.name}, named.kind, weights[stack]);
    }
    if (weights[0] > 0) tree.node_of_stack[0] = add({0, add_name(no_stack)}, FrameKind::native, weights[0]);
    return tree;
}

}  // namespace perfgap::profile
