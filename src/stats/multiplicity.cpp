#include "stats/multiplicity.h"

#include <algorithm>
#include <numeric>

#include "stats/estimate.h"

namespace perfgap::stats {
namespace {

std::vector<size_t> ascending_order(std::span<const double> values) {
    std::vector<size_t> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t i) { return values[i]; });
    return order;
}

}  // namespace

std::vector<bool> reject_familywise(std::span<const double> p_values, double alpha) {
    std::vector<bool> rejected(p_values.size());
    size_t left = p_values.size();
    for (const size_t i : ascending_order(p_values)) {
        if (p_values[i] * static_cast<double>(left--) > alpha) break;
        rejected[i] = true;
    }
    return rejected;
}

std::vector<bool> reject_false_discoveries(std::span<const double> p_values, std::span<const double> weights,
                                           double rate) {
    const double total_weight = std::reduce(weights.begin(), weights.end());
    std::vector<double> scaled(p_values.size(), infinity);
    for (size_t i = 0; i < scaled.size(); ++i) {
        // Among many discoveries a heavy hypothesis could otherwise pass with no evidence of its own.
        if (weights[i] > 0 && p_values[i] <= rate) scaled[i] = p_values[i] * total_weight / weights[i];
    }
    const std::vector<size_t> order = ascending_order(scaled);
    size_t discoveries = order.size();
    while (discoveries > 0 && scaled[order[discoveries - 1]] > rate * static_cast<double>(discoveries)) --discoveries;
    std::vector<bool> rejected(scaled.size());
    for (size_t rank = 0; rank < discoveries; ++rank) rejected[order[rank]] = true;
    return rejected;
}

}  // namespace perfgap::stats
