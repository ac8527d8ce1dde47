#include "experiment/running/schedule.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace perfgap::experiment {
namespace {

constexpr int default_profile_runs = 10;
constexpr int least_blocks_for_precision = 6;
// A precision may be out of reach, so without another rule these apply.
constexpr int precision_run_cap = 1000;
constexpr double precision_time_cap = 3600;

int blocks_within(double budget, const BlockCounts& tally) {
    if (tally.blocks == 0) return most_runs;
    const double blocks = (budget - tally.seconds) / std::max(tally.block_seconds, 1e-9);
    return static_cast<int>(std::clamp<double>(blocks, 0, most_runs));
}

int timed_blocks_in_all(const StoppingRule& rule, const BlockCounts& tally, const std::optional<Standing>& standing) {
    if (!rule.precision) return rule.runs.value_or(rule.budget ? most_runs : usual_blocks);
    const int needed = standing ? standing->blocks_for_precision : tally.timed_blocks + 1;
    int cap = rule.runs.value_or(most_runs);
    if (!rule.runs && !rule.budget) {
        cap =
            std::clamp(tally.timed_blocks + blocks_within(precision_time_cap, tally), usual_blocks, precision_run_cap);
    }
    return std::min(std::max(needed, least_blocks_for_precision), cap);
}

}  // namespace

std::vector<size_t> order_in_block(size_t count, int block, uint32_t seed, uint32_t stream) {
    std::seed_seq square{seed, stream, static_cast<uint32_t>(block / count)};
    std::mt19937 random(square);
    const auto permutation = [&] {
        std::vector<size_t> items(count);
        std::iota(items.begin(), items.end(), 0);
        std::ranges::shuffle(items, random);
        return items;
    };
    const auto rows = permutation(), items = permutation();
    std::vector<size_t> order = permutation();
    for (size_t& column : order) column = items[(rows[block % count] + column) % count];
    return order;
}

Outlook outlook(const Plan& plan, const BlockCounts& tally, const std::optional<Standing>& standing, bool has_jvms) {
    const int affordable = plan.stopping.budget ? blocks_within(*plan.stopping.budget, tally) : most_runs;
    Outlook more;
    more.timed = std::clamp(timed_blocks_in_all(plan.stopping, tally, standing) - tally.timed_blocks, 0, affordable);
    if (plan.profile && has_jvms && !plan.only_starts()) {
        const int most = plan.judges("live_heap") ? most_runs : default_profile_runs;
        const int wanted = plan.profile_runs.value_or(std::min(tally.timed_blocks + more.timed, most));
        more.profiled = std::clamp(wanted - tally.profiled_blocks, 0, affordable);
    }
    return more;
}

}  // namespace perfgap::experiment
