#include "profile/attribution_tree.h"

#include <algorithm>
#include <cmath>

namespace perfgap::profile {

std::vector<bool> outermost_nodes(const Costs& costs, std::span<const NameId> labels) {
    const size_t count = costs.nodes.size();
    std::vector<uint32_t> first_child(count), next_sibling(count);
    for (uint32_t node = 1; node < count; ++node) {
        next_sibling[node] = std::exchange(first_child[costs.nodes[node].caller], node);
    }
    std::vector<bool> outermost(count);
    std::vector<uint32_t> frames_on_stack(index_of(std::ranges::max(labels)) + 1);
    const auto open_frames = [&](uint32_t node) -> uint32_t& { return frames_on_stack[index_of(labels[node])]; };
    for (uint32_t node = first_child[0]; node != 0;) {
        outermost[node] = open_frames(node)++ == 0;
        if (first_child[node] != 0) {
            node = first_child[node];
            continue;
        }
        for (; node != 0; node = costs.nodes[node].caller) {
            --open_frames(node);
            if (next_sibling[node] != 0) break;
        }
        node = next_sibling[node];
    }
    return outermost;
}

std::vector<NameId> symbols_by_node(const Costs& costs) {
    std::vector<NameId> symbols(costs.nodes.size());
    std::ranges::transform(costs.nodes, symbols.begin(), &Costs::Node::symbol);
    return symbols;
}

std::vector<NameId> nearest_callers(const Costs& costs) {
    std::vector<NameId> method_caller(costs.nodes.size()), caller(costs.nodes.size());
    for (size_t i = 1; i < costs.nodes.size(); ++i) {
        const Costs::Node& node = costs.nodes[i];
        const Costs::Node& above = costs.nodes[node.caller];
        const bool is_recursion = above.symbol == node.symbol;
        method_caller[i] = is_method(above.kind) && !is_recursion ? above.symbol : method_caller[node.caller];
        caller[i] = is_recursion ? caller[node.caller] : above.symbol;
        if (method_caller[i] != NameId::empty) caller[i] = method_caller[i];
    }
    return caller;
}

std::vector<Attribution::NodeCost> with_callees(const Costs& costs, std::vector<Attribution::NodeCost> self) {
    for (size_t node = self.size() - 1; node > 0; --node) {
        self[costs.nodes[node].caller].a += self[node].a;
        self[costs.nodes[node].caller].b += self[node].b;
    }
    return self;
}

void HeaviestCandidates::add(NameId symbol, NameId candidate, double weight) {
    weights_[index_of(symbol) << 32 | index_of(candidate)] += weight;
}

std::vector<NameId> HeaviestCandidates::winners(size_t symbols) const {
    std::vector<NameId> winners(symbols);
    std::vector<double> best(symbols);
    for (const auto& [vote, weight] : weights_) {
        const size_t symbol = vote >> 32;
        const auto candidate = static_cast<NameId>(vote & UINT32_MAX);
        // Of equals the lowest wins, so that the table's order does not matter.
        if (std::abs(weight) < best[symbol] || (std::abs(weight) == best[symbol] && candidate > winners[symbol]))
            continue;
        best[symbol] = std::abs(weight);
        winners[symbol] = candidate;
    }
    return winners;
}

}  // namespace perfgap::profile
