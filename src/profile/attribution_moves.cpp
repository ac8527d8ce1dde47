#include "profile/attribution_moves.h"

#include <algorithm>
#include <cmath>

namespace perfgap::profile {
namespace {

// The partner must show a change of its own. Otherwise any large, noisy caller could swallow a real regression.
constexpr double partner_p_value = 0.01;
// What is left over must be a trifle against what moved, or else small and no more than noise.
constexpr double leftover_p_value = 0.01;
constexpr double most_leftover = 0.5, trifling_leftover = 0.1;

}  // namespace

std::vector<Move> find_moves(const stats::CostMatrix& costs, const std::vector<stats::Difference>& differences,
                             const stats::Design& design, const std::function<bool(size_t from, size_t to)>& related) {
    std::vector<size_t> losers, gainers;
    for (size_t row = 0; row < differences.size(); ++row) {
        const stats::Estimate& delta = differences[row].delta;
        if (std::abs(delta.value) > 2 * delta.standard_error && delta.p_value() < partner_p_value) {
            (delta.value < 0 ? losers : gainers).push_back(row);
        }
    }
    const auto change = [&](size_t row) { return differences[row].delta.value; };
    std::ranges::stable_sort(gainers, std::greater{}, change);

    std::vector<Move> moves;
    for (const size_t to : gainers) {
        const auto leftover = [&](size_t from) {
            const bool matters = differences[from].significant || differences[to].significant;
            return matters && related(from, to) ? std::abs(change(from) + change(to)) : stats::infinity;
        };
        const auto from = std::ranges::min_element(losers, {}, leftover);
        if (from == losers.end() || leftover(*from) > most_leftover * std::max(change(to), -change(*from))) continue;
        std::vector<double> sum(costs[to].size());
        std::ranges::transform(costs[*from], costs[to], sum.begin(), std::plus{});
        const stats::Difference together = stats::test_part(sum, design);
        if (leftover(*from) > trifling_leftover * change(to) && together.delta.p_value() < leftover_p_value) continue;
        moves.push_back({*from, to, together});
        losers.erase(from);
    }
    return moves;
}

}  // namespace perfgap::profile
