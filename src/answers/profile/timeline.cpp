#include "answers/profile/timeline.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/large_vectors.h"

namespace perfgap::answers {
namespace {

using PageTimeline = report::FlameGraph::Timeline;

// The inner edges are round numbers, so that a chosen range is easy to read and to type.
std::vector<double> slice_edges(double from, double to, size_t most_slices) {
    double nanoseconds = 1000;
    for (int step = 0; nanoseconds * static_cast<double>(most_slices) < (to - from) * 1e9; ++step)
        nanoseconds *= step % 3 == 1 ? 2.5 : 2;
    const auto exact = [](double seconds) { return std::round(seconds * 1e9) / 1e9; };
    std::vector<double> edges{exact(from)};
    for (auto i = static_cast<int64_t>(from * 1e9 / nanoseconds);; ++i) {
        const double edge = static_cast<double>(i) * nanoseconds / 1e9;
        if (edge >= exact(to)) break;
        if (edge > edges.front()) edges.push_back(edge);
    }
    edges.push_back(exact(to));
    return edges;
}

// The slices on the samples' clock. The first also takes what came before it, and the last what came after.
class TimeSlices {
public:
    TimeSlices(const std::vector<double>& edges, int64_t origin) {
        for (size_t i = 1; i + 1 < edges.size(); ++i) bounds_.push_back(origin + static_cast<int64_t>(edges[i] * 1e9));
        bounds_.push_back(profile::TimeRange().end);
    }

    uint32_t of(int64_t time) const {
        return static_cast<uint32_t>(std::upper_bound(bounds_.begin() + 1, bounds_.end() - 1, time) - bounds_.begin() -
                                     1);
    }

    // Each piece has the time at which its slice begins.
    std::vector<profile::Sample> split(profile::Samples spans) const {
        std::vector<profile::Sample> pieces;
        for (const profile::Sample& span : spans) {
            const auto first_piece = static_cast<ptrdiff_t>(pieces.size());
            for (size_t end = of(span.time) + 1; end > 0; --end) {
                const auto piece = part_within(span, {bounds_[end - 1], bounds_[end]});
                if (piece) pieces.emplace_back(*piece).time = bounds_[end - 1];
                if (!piece && bounds_[end] < span.time) break;
            }
            std::reverse(pieces.begin() + first_piece, pieces.end());
        }
        return pieces;
    }

private:
    std::vector<int64_t> bounds_{profile::TimeRange().begin};
};

// Lists the threads that have samples, as one where no filter tells them apart. Gives their places by ThreadId.
std::vector<uint32_t> list_threads(const profile::Profile& profile, profile::Samples samples,
                                   std::vector<PageTimeline::Thread>& listed) {
    std::vector<bool> is_sampled(profile.threads.size());
    for (const profile::Sample& sample : samples) is_sampled[index_of(sample.thread)] = true;
    std::map<std::pair<NameId, int64_t>, uint32_t> known;
    std::vector<uint32_t> places(profile.threads.size());
    for (size_t i = 0; i < places.size(); ++i) {
        if (!is_sampled[i]) continue;
        const profile::Thread& thread = profile.threads[i];
        const auto [entry, is_new] = known.try_emplace({thread.name, thread.tid}, static_cast<uint32_t>(listed.size()));
        if (is_new) listed.push_back({profile.names[thread.name], thread.tid});
        places[i] = entry->second;
    }
    return places;
}

// A counting sort by node keeps each node's samples in their order, which is mostly that of time. Its loops are short,
// so that the CPU waits for many cache misses at once.
std::vector<PageTimeline::Cost> costs_by_node(const profile::CallTree& tree, profile::Samples samples,
                                              const std::vector<uint32_t>& threads, const TimeSlices& slices) {
    std::vector<uint32_t> next = large_vector<uint32_t>(tree.nodes.size() + 1);
    std::vector<uint32_t> nodes = large_vector<uint32_t>(samples.size());
    std::ranges::transform(samples, nodes.begin(), [&](const profile::Sample& sample) { return tree.node_of(sample); });
    for (const uint32_t node : nodes) ++next[node + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::vector<PageTimeline::Cost> costs = large_vector<PageTimeline::Cost>(samples.size());
    std::vector<uint32_t> places = large_vector<uint32_t>(samples.size());
    std::ranges::transform(nodes, places.begin(), [&](uint32_t node) { return next[node]++; });
    for (size_t i = 0; i < samples.size(); ++i)
        costs[places[i]] = {nodes[i], threads[index_of(samples[i].thread)], slices.of(samples[i].time),
                            samples[i].weight};
    return costs;
}

// Adds each cost to its thread's previous one, if that has the same node and slice.
void merge_repeats(std::vector<PageTimeline::Cost>& costs, size_t thread_count) {
    std::vector<PageTimeline::Cost*> latest(thread_count);
    size_t kept = 0;
    for (const PageTimeline::Cost& entry : costs) {
        PageTimeline::Cost*& previous = latest[entry.thread];
        if (previous != nullptr && previous->node == entry.node && previous->slice == entry.slice) {
            previous->cost += entry.cost;
        } else {
            previous = &(costs[kept++] = entry);
        }
    }
    costs.resize(kept);
}

}  // namespace

PageTimeline timeline_of(const profile::Profile& profile, const profile::CallTree& tree, profile::Samples samples,
                         bool are_spans, const profile::Filter& filter) {
    PageTimeline timeline{.thread_pattern = filter.thread.value_or("")};
    const std::vector<uint32_t> threads = list_threads(profile, samples, timeline.threads);
    const bool has_times = std::ranges::any_of(samples, [](const profile::Sample& sample) { return sample.time != 0; });
    if (!has_times && timeline.threads.size() < 2) return {};

    const profile::TimeRange span = time_span(profile);
    if (has_times) {
        const double length = static_cast<double>(span.end - span.begin) / 1e9;
        const double to = std::min(filter.to.value_or(length), length);
        timeline.ends_early = to < length;
        // Few samples in many slices would look like a comb.
        timeline.edges =
            slice_edges(std::min(filter.from.value_or(0), to), to, std::clamp<size_t>(samples.size() / 4, 40, 250));
    }
    const TimeSlices slices(timeline.edges, span.begin);
    const auto pieces = are_spans ? slices.split(samples) : std::vector<profile::Sample>();
    timeline.costs = costs_by_node(tree, are_spans ? pieces : samples, threads, slices);
    merge_repeats(timeline.costs, timeline.threads.size());
    return timeline;
}

}  // namespace perfgap::answers
