#include "experiment/verdicts/memory.h"

#include <algorithm>
#include <cmath>

namespace perfgap::experiment {

causes::MemoryPeaks memory_peaks(const Experiment& experiment, const Pairing& pairing,
                                 const causes::Evidence* profiles) {
    using profile::MemoryPart;
    std::map<int, std::array<std::optional<profile::MemoryBytes>, 2>> blocks;
    for (const Launch& launch : experiment.launches) {
        const size_t side = launch.variant == pairing.b ? 1 : 0;
        if (!counts(launch) || !launch.peak_memory || launch.option_set != pairing.option_set ||
            (side == 0 && launch.variant != pairing.a))
            continue;
        profile::MemoryBytes bytes = *launch.peak_memory;
        if (bytes[MemoryPart::direct] == 0 && profiles != nullptr) {
            const double direct = profiles->direct_bytes[side] / static_cast<double>(profiles->launches(side));
            bytes[MemoryPart::direct] = std::min(direct, bytes[MemoryPart::malloc]);
            bytes[MemoryPart::malloc] -= bytes[MemoryPart::direct];
        }
        blocks[launch.block][side] = bytes;
    }
    causes::MemoryPeaks peaks;
    for (const auto& [block, sides] : blocks) {
        const auto& [a, b] = sides;
        if (!a || !b) continue;
        peaks.a.push_back(*a);
        peaks.b.push_back(*b);
    }
    return peaks;
}

const Judgement* clear_change_of_memory(std::span<const Judgement> judgements, const Pairing& pairing) {
    const auto if_clear = [&](std::string_view metric, double least_share, double least_bytes) -> const Judgement* {
        const auto found = std::ranges::find_if(judgements, [&](const Judgement& judgement) {
            const Series& series = judgement.series;
            return series.metric == metric && series.benchmark == pairing.name && !series.primary && differs(judgement);
        });
        if (found == judgements.end()) return nullptr;
        const double share = std::min(std::abs(found->interval.low), std::abs(found->interval.high));
        return share > least_share && std::abs(gap_in(found->series).value) > least_bytes ? &*found : nullptr;
    };
    const Judgement *live = if_clear("live_heap", 0.03, 1 << 20), *peak = if_clear("peak_rss", 0.1, 8 << 20);
    if (live == nullptr || peak == nullptr) return live != nullptr ? live : peak;
    // The live heap is the steadier measure, but it may be only a small part of what changed.
    return gap_in(live->series).value / gap_in(peak->series).value > 0.3 ? live : peak;
}

}  // namespace perfgap::experiment
