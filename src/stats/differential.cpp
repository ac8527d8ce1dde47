#include "stats/differential.h"

#include <algorithm>
#include <cmath>

#include "stats/multiplicity.h"

namespace perfgap::stats {
namespace {

// In each side's variance, the typical spread counts for this many launches.
constexpr double prior_degrees = 1.5;
constexpr double spread_of_waits = 0.02;  // between launches, as a share of their length

constexpr double least_mark_samples = 2;  // per launch
constexpr size_t least_marks = 20;
constexpr double most_changed_share = 0.3;  // of the marks' cost in A

struct Side {
    double n = 0, mean = 0, waited = 0, samples = 0;
    double variance = 0;           // between launches; 0 for a single one
    double sampling_variance = 0;  // what Poisson noise alone would give
};

Side measure(std::span<const Cost> costs, const Design& design, size_t first, size_t end, double own_sample_cost) {
    Side side{.n = static_cast<double>(end - first)};
    for (size_t i = first; i < end; ++i) {
        const auto [sum, squares, waited] = costs[i];
        side.mean += costs[i].scaled(design.scale[i]) / side.n;
        side.waited += waited / side.n;
        side.samples += squares > 0 ? sum * sum / squares : 0;
        // One sample more than was seen, so that a part which was never hit is not known to be exactly zero.
        const double unseen = std::max(design.sample_cost[i], own_sample_cost);
        const double scale = waited > 0 && sum > 0 ? costs[i].scaled(design.scale[i]) / sum : design.scale[i];
        side.sampling_variance += (squares + unseen * unseen / side.n) * scale * scale / side.n;
    }
    for (size_t i = first; i < end && side.n > 1; ++i) {
        const double deviation = costs[i].scaled(design.scale[i]) - side.mean;
        side.variance += deviation * deviation / (side.n - 1);
    }
    return side;
}

// Each part has the noise of its own samples, so a heavy one in one part blinds no other.
std::pair<Side, Side> measure_sides(std::span<const Cost> costs, const Design& design) {
    Cost all;
    for (const Cost& cost : costs) all += cost;
    const double sample_cost = all.sum > 0 ? all.squares / all.sum : 0;
    return {measure(costs, design, 0, design.launches_a, sample_cost),
            measure(costs, design, design.launches_a, costs.size(), sample_cost)};
}

// A variance that came out small by luck is pulled up to the typical one. A large one is believed: some methods
// really do cost twice as much in one launch as in the next, because the JIT inlined differently.
Estimate mean_cost(const Side& side, double spread) {
    const double typical = side.sampling_variance + spread * std::pow(side.mean - side.waited, 2) +
                           std::pow(spread_of_waits * side.waited, 2);
    if (side.n == 1) return {side.mean, std::sqrt(typical), infinity};
    const double degrees = side.n - 1 + prior_degrees;
    const double shrunk = ((side.n - 1) * side.variance + prior_degrees * typical) / degrees;
    return {side.mean, std::sqrt(std::max({side.variance, shrunk, side.sampling_variance}) / side.n), degrees};
}

double median(std::vector<double> values) {
    if (values.empty()) return 0;
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

double typical_spread(const CostMatrix& parts, const Design& design) {
    constexpr double well_sampled = 20;  // per launch; below that, sampling noise hides the spread
    std::vector<double> spreads;
    for (size_t row = 0; row < parts.rows(); ++row) {
        const auto [a, b] = measure_sides(parts[row], design);
        for (const Side& side : {a, b}) {
            if (side.n < 2 || side.samples < well_sampled * side.n) continue;
            spreads.push_back((side.variance - side.sampling_variance) / (side.mean * side.mean));
        }
    }
    // Among very few parts, one that is erratic would be taken for typical.
    constexpr size_t least_spreads = 5;
    spreads.resize(std::max(spreads.size(), least_spreads));
    return std::max(0.0, median(std::move(spreads)));
}

// A part that is sampled well enough to show how fast each launch ran.
struct Mark {
    size_t row = 0;
    double mean = 0;               // over all launches
    double relative_variance = 0;  // of one launch
    Estimate a, b;
};

std::vector<Mark> find_marks(const CostMatrix& parts, const Design& design) {
    std::vector<Mark> marks;
    for (size_t row = 0; row < parts.rows(); ++row) {
        const auto [a, b] = measure_sides(parts[row], design);
        const double launches = a.n + b.n;
        // What only one side runs says nothing of the machine, nor against the other marks.
        if (a.samples + b.samples < least_mark_samples * launches || a.mean == 0 || b.mean == 0) continue;
        Mark mark{row, (a.mean * a.n + b.mean * b.n) / launches, 0, mean_cost(a, design.spread),
                  mean_cost(b, design.spread)};
        // The floor keeps any one part from making up most of the ruler.
        constexpr double least_relative_variance = 0.01;
        const double variance =
            (std::pow(mark.a.standard_error * a.n, 2) + std::pow(mark.b.standard_error * b.n, 2)) / launches;
        mark.relative_variance = variance / (mark.mean * mark.mean) + least_relative_variance;
        marks.push_back(mark);
    }
    return marks;
}

// Drops the marks that changed against the bulk, and returns the cost that they hold on the side where it is larger.
double drop_changed(std::vector<Mark>& marks) {
    std::vector<double> ratios;
    ratios.reserve(marks.size());
    for (const Mark& mark : marks) ratios.push_back(mark.b.value / mark.a.value);
    const double bulk = median(std::move(ratios));
    double dropped = 0;
    std::erase_if(marks, [&](const Mark& mark) {
        const double error = std::hypot(mark.a.standard_error, mark.b.standard_error / bulk);
        const bool changed = std::abs(mark.b.value / bulk - mark.a.value) > 3 * error;
        if (changed) dropped += std::max(mark.a.value, mark.b.value / bulk);
        return changed;
    });
    return dropped;
}

// Each launch's slowness is the weighted mean of its marks' costs over their usual costs. A ruler that is itself
// noisy is trusted in part, by the share of its variance that is the machine's.
std::vector<double> scales_from(const std::vector<Mark>& marks, const CostMatrix& parts, const Design& design) {
    std::vector<double> slowness(design.scale.size());
    double total_weight = 0;
    for (const Mark& mark : marks) {
        total_weight += 1 / mark.relative_variance;
        for (size_t i = 0; i < slowness.size(); ++i)
            slowness[i] += parts[mark.row][i].sum / mark.mean / mark.relative_variance;
    }
    // A launch that hit no mark says nothing about the machine.
    for (double& value : slowness) value = value > 0 ? std::log(value / total_weight) : 0;
    const double trust = std::max(0.0, 1 - 1 / total_weight / summarize(slowness).variance);
    const double usual = summarize(std::span(slowness).first(design.launches_a)).mean;
    std::ranges::transform(slowness, slowness.begin(), [&](double log) { return std::exp(trust * (usual - log)); });
    return slowness;
}

}  // namespace

Design plain_design(const CostMatrix& parts, size_t launches_a, std::vector<double> sample_cost) {
    Design design{.launches_a = launches_a, .sample_cost = std::move(sample_cost)};
    design.scale.assign(design.sample_cost.size(), 1);
    design.spread = typical_spread(parts, design);
    return design;
}

bool calibrate(const CostMatrix& parts, Design& design) {
    Design scaled = design;
    // The second pass sees changes that the machine's noise hid from the first.
    for (int pass = 0; pass < 2; ++pass) {
        std::vector<Mark> marks = find_marks(parts, scaled);
        double total = 0;
        for (const Mark& mark : marks) total += mark.a.value;
        const double changed = drop_changed(marks);
        if (marks.size() < least_marks || changed > most_changed_share * total) return false;
        scaled.scale = scales_from(marks, parts, scaled);
        scaled.spread = typical_spread(parts, scaled);
    }
    design = std::move(scaled);
    return true;
}

bool ruler_is_misled(const CostMatrix& parts, const Design& plain, const Design& ruled) {
    double changed = 0, steady = 0;
    for (const Mark& mark : find_marks(parts, ruled)) {
        const Estimate with = difference(mark.a, mark.b);
        if (std::abs(with.value) < 4 * with.standard_error) continue;
        const Estimate without = test_part(parts[mark.row], plain).delta;
        changed += std::abs(with.value);
        // Its interval must be narrow, since on a noisy machine any change can vanish by luck.
        const bool is_steady = std::abs(without.value) + 2 * without.standard_error < 0.5 * std::abs(with.value);
        steady += is_steady ? std::abs(with.value) : 0;
    }
    return steady > 0.5 * changed;
}

Estimate scale_change(const Design& design) {
    std::vector<double> logs(design.scale.size());
    std::ranges::transform(design.scale, logs.begin(), [](double scale) { return std::log(scale); });
    return difference(mean_of(std::span(logs).first(design.launches_a)),
                      mean_of(std::span(logs).subspan(design.launches_a)));
}

Difference test_part(std::span<const Cost> costs, const Design& design) {
    const auto [a, b] = measure_sides(costs, design);
    return {a.mean, b.mean, difference(mean_cost(a, design.spread), mean_cost(b, design.spread)),
            a.samples + b.samples};
}

void mark_discoveries(std::span<Difference* const> differences, double least_samples, double rate) {
    std::vector<double> p_values(differences.size(), 1), weights(differences.size());
    for (size_t row = 0; row < differences.size(); ++row) {
        if (differences[row]->samples < least_samples) continue;
        p_values[row] = differences[row]->delta.p_value();
        // Costly parts get most of the error rate, as only they can explain a gap.
        weights[row] = differences[row]->samples;
    }
    const std::vector<bool> rejected = reject_false_discoveries(p_values, weights, rate);
    for (size_t row = 0; row < differences.size(); ++row) differences[row]->significant = rejected[row];
}

std::vector<Difference> test_parts(const CostMatrix& parts, const Design& design, double rate, double least_samples) {
    std::vector<Difference> differences(parts.rows());
    std::vector<Difference*> tested(parts.rows());
    for (size_t row = 0; row < parts.rows(); ++row) {
        tested[row] = &differences[row];
        if (std::ranges::any_of(parts[row], &Cost::sum)) differences[row] = test_part(parts[row], design);
    }
    mark_discoveries(tested, least_samples, rate);
    return differences;
}

}  // namespace perfgap::stats
