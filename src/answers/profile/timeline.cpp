#include "answers/profile/timeline.h"

#include <algorithm>
#include <numeric>

#include "base/large_vectors.h"

namespace perfgap::answers {
namespace {

// Each piece has the time at which its slice begins. The first slice also takes what came before it.
std::vector<profile::Sample> split_by_slice(profile::Samples spans, int64_t origin, int64_t slice_length) {
    std::vector<profile::Sample> pieces;
    for (const profile::Sample& span : spans) {
        for (int64_t at = span.time - (span.time - origin) % slice_length; at >= origin; at -= slice_length) {
            const auto piece = part_within(span, {at > origin ? at : profile::TimeRange().begin, at + slice_length});
            if (piece) pieces.emplace_back(*piece).time = at;
            if (!piece && at + slice_length <= span.time) break;
        }
    }
    return pieces;
}

}  // namespace

report::FlameGraph::Timeline timeline_of(const profile::CallTree& tree, profile::Samples samples, bool are_spans,
                                         int64_t origin, const std::function<double(const profile::Sample&)>& cost_of) {
    if (samples.empty()) return {};
    const auto [first, last] = std::ranges::minmax_element(samples, {}, &profile::Sample::time);
    if (first->time == last->time) return {};
    origin = std::min(origin, first->time);
    // Few samples in many slices would look like a comb.
    report::FlameGraph::Timeline timeline{.slices =
                                              static_cast<uint32_t>(std::clamp<size_t>(samples.size() / 10, 10, 200))};
    const int64_t slice_length = (last->time - origin) / timeline.slices + 1;
    timeline.slice_seconds = static_cast<double>(slice_length) / 1e9;
    const auto pieces = are_spans ? split_by_slice(samples, origin, slice_length) : std::vector<profile::Sample>();
    if (are_spans) samples = pieces;

    // A counting sort by node keeps each node's samples in their order, which is mostly that of time. Its loops
    // are short, so that the CPU waits for many cache misses at once.
    std::vector<uint32_t> next = large_vector<uint32_t>(tree.nodes.size() + 1);
    std::vector<uint32_t> nodes = large_vector<uint32_t>(samples.size());
    std::ranges::transform(samples, nodes.begin(), [&](const profile::Sample& sample) { return tree.node_of(sample); });
    for (const uint32_t node : nodes) ++next[node + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    auto& costs = timeline.costs;
    costs = large_vector<report::FlameGraph::Timeline::Cost>(samples.size());
    std::vector<uint32_t> places = large_vector<uint32_t>(samples.size());
    std::ranges::transform(nodes, places.begin(), [&](uint32_t node) { return next[node]++; });
    for (size_t i = 0; i < samples.size(); ++i)
        costs[places[i]] = {nodes[i], static_cast<uint32_t>((samples[i].time - origin) / slice_length),
                            cost_of(samples[i])};
    size_t kept = 0;
    for (const auto& entry : costs) {
        if (kept > 0 && costs[kept - 1].node == entry.node && costs[kept - 1].slice == entry.slice) {
            costs[kept - 1].cost += entry.cost;
        } else {
            costs[kept++] = entry;
        }
    }
    costs.resize(kept);
    return timeline;
}

}  // namespace perfgap::answers
