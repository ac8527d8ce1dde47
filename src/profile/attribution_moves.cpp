#include "profile/attribution_moves.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

namespace perfgap::profile {
namespace {

// The partner must show a change of its own. Otherwise any large, noisy caller could swallow a real regression.
constexpr double partner_p_value = 0.01;
constexpr double most_leftover = 0.5;  // of what moved
constexpr double leftover_rate = 0.01;

// The rows that lost, by their ties and then by their loss.
class Losers {
public:
    explicit Losers(const TiesOf& ties_of) : ties_of_(ties_of) {}

    void add(size_t row, double loss) {
        for (const Tie& tie : ties_of_(row, true)) by_tie_[tie].emplace(loss, row);
    }
    void remove(size_t row, double loss) {
        for (const Tie& tie : ties_of_(row, true)) by_tie_[tie].erase({loss, row});
    }

    std::optional<size_t> nearest(size_t gainer, double gain) const {
        std::optional<size_t> best;
        double least_leftover = stats::infinity;
        const auto consider = [&](const std::pair<double, size_t>& loser) {
            const double leftover = std::abs(gain - loser.first);
            if (leftover >= least_leftover || leftover > most_leftover * std::max(gain, loser.first)) return;
            least_leftover = leftover;
            best = loser.second;
        };
        for (const Tie& tie : ties_of_(gainer, false)) {
            const auto tied = by_tie_.find(tie);
            if (tied == by_tie_.end()) continue;
            const auto above = tied->second.lower_bound({gain, 0});
            if (above != tied->second.end()) consider(*above);
            if (above != tied->second.begin()) consider(*std::prev(above));
        }
        return best;
    }

private:
    const TiesOf& ties_of_;
    std::map<Tie, std::set<std::pair<double, size_t>>> by_tie_;
};

}  // namespace

std::vector<Move> find_moves(const stats::CostMatrix& costs, const std::vector<stats::Difference>& differences,
                             const stats::Design& design, const TiesOf& ties_of) {
    if (design.is_one_launch) return {};
    const auto change = [&](size_t row) { return differences[row].delta.value; };
    Losers losers(ties_of);
    std::vector<size_t> gainers;
    for (size_t row = 0; row < differences.size(); ++row) {
        const stats::Estimate& delta = differences[row].delta;
        const bool is_clear = std::abs(delta.value) > 2 * delta.standard_error && delta.p_value() < partner_p_value;
        if (!is_clear && !differences[row].significant) continue;
        if (delta.value < 0) losers.add(row, -delta.value);
        if (delta.value > 0) gainers.push_back(row);
    }
    std::ranges::stable_sort(gainers, std::greater{}, change);

    std::vector<Move> moves;
    for (const size_t to : gainers) {
        const std::optional<size_t> from = losers.nearest(to, change(to));
        if (!from || !(differences[*from].significant || differences[to].significant)) continue;
        std::vector<stats::Cost> sum(costs[to].begin(), costs[to].end());
        for (size_t launch = 0; launch < sum.size(); ++launch) sum[launch] += costs[*from][launch];
        moves.push_back({*from, to, stats::test_part(sum, design)});
        losers.remove(*from, -change(*from));
    }
    std::vector<stats::Difference*> leftovers(moves.size());
    std::ranges::transform(moves, leftovers.begin(), [](Move& move) { return &move.together; });
    stats::mark_discoveries(leftovers, 0, leftover_rate);
    return moves;
}

}  // namespace perfgap::profile
