#include "codecache/layout/layout.h"

#include <algorithm>
#include <ranges>

namespace perfgap::codecache {
namespace {

std::vector<Period> periods_of(const Hits& hits) {
    constexpr size_t most_periods = 10, fewest_hits = 300;
    const std::span<const Hit> all = hits.in_methods;
    const size_t count = std::min(most_periods, all.size() / fewest_hits);
    std::vector<Period> periods;
    periods.reserve(count);
    for (size_t i = 0; i < count; ++i) {
        const std::span part(all.begin() + i * all.size() / count, all.begin() + (i + 1) * all.size() / count);
        periods.push_back({{part.front().time, part.back().time + 1},
                           placement_of(hits.code, part, core_share),
                           usage_at(hits.code, part.back().time)});
    }
    return periods;
}

int64_t count_sampled_lines(std::span<const Hit> hits) {
    std::vector<uint64_t> lines;
    lines.reserve(hits.size());
    for (const Hit& hit : hits) lines.push_back(hit.address / line_bytes);
    std::sort(lines.begin(), lines.end());
    return std::unique(lines.begin(), lines.end()) - lines.begin();
}

void find_outdated(CodeLayout& layout, int64_t end) {
    const Hits& hits = layout.hits;
    std::vector<bool> outdated(hits.code.size());
    for (const SampledMethod& method : layout.placement.hot.methods) {
        const CodeRange& code = hits.code[method.code];
        outdated[method.code] = std::min(code.retired, code.unloaded) <= end;
    }
    const int64_t total = samples_in(hits.in_methods);
    int64_t later = 0;
    for (const Hit& hit : std::views::reverse(hits.in_methods)) {
        later += hit.count;
        layout.outdated_samples += outdated[hit.code] ? hit.count : 0;
        if (!outdated[hit.code] && later * 10 >= total &&
            static_cast<double>(layout.outdated_samples) <=
                negligible_outdated_share / 2 * static_cast<double>(later)) {
            layout.settled = hit.time;
        }
    }
}

void judge_layout(CodeLayout& layout) {
    const auto is_spread = [](const Spread& spread, int64_t harmless) {
        return spread.touched > harmless && static_cast<double>(spread.touched) > clearly_worse * spread.packed;
    };
    const Footprint& footprint = layout.placement.hot.footprint;
    layout.scattered = is_spread(footprint.regions, harmless_regions) || is_spread(footprint.pages, harmless_pages);
    const Collisions& worst = layout.placement.worst_collisions();
    layout.aliased = worst.per_set > harmless_per_set && worst.crowding() > clearly_worse;
}

}  // namespace

const Collisions& Placement::worst_collisions() const {
    return *std::ranges::max_element(collisions, {}, &Collisions::crowding);
}

Placement placement_of(std::span<const CodeRange> code, std::span<const Hit> hits, double share) {
    Placement placement{.ranked = rank_methods(hits), .crossings = count_crossings(hits)};
    placement.hot = hot_set(code, placement.ranked, share);
    const std::span<const Extent> extents = placement.hot.extents;
    placement.collisions = {collisions_in(instruction_cache, extents), collisions_in(branch_predictor, extents),
                            collisions_in(instruction_tlb, extents)};
    return placement;
}

Usage usage_at(std::span<const CodeRange> code, int64_t time) {
    Usage usage;
    for (const CodeRange& piece : code) {
        if (is_present(piece, time)) usage[use_at(piece, time)] += own_bytes(piece);
    }
    return usage;
}

CodeLayout analyse_layout(Hits found) {
    CodeLayout layout{.hits = std::move(found)};
    const Hits& hits = layout.hits;
    const int64_t end = std::max(hits.in_methods.empty() ? 0 : hits.in_methods.back().time,
                                 hits.in_stubs.empty() ? 0 : hits.in_stubs.back().time);
    layout.placement = placement_of(hits.code, hits.in_methods, hot_share);
    layout.core = hot_set(hits.code, layout.placement.ranked, core_share);
    layout.regions = map_regions(hits, layout.placement.hot, end);
    layout.sampled_lines = count_sampled_lines(hits.in_methods);
    layout.crossing_calls = crossing_calls(hits.in_methods);
    layout.periods = periods_of(hits);
    find_outdated(layout, end);
    judge_layout(layout);
    return layout;
}

}  // namespace perfgap::codecache
