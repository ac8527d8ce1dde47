#pragma once

#include <span>
#include <vector>

#include "stats/estimate.h"

// Which parts of a cost differ between two sides, given several sampled launches of each.
namespace perfgap::stats {

// What some samples stand for. The sum of their squares is its variance from sampling alone.
struct Cost {
    double sum = 0, squares = 0;
    double waited = 0;  // the part of `sum` that a faster machine would not shorten

    double scaled(double scale) const { return (sum - waited) * scale + waited; }
    Cost& operator+=(const Cost& other) {
        sum += other.sum;
        squares += other.squares;
        waited += other.waited;
        return *this;
    }
};

// One row per part, such as a symbol, and one column per launch. A's launches come first.
class CostMatrix {
public:
    CostMatrix(size_t rows, size_t launches) : launches_(launches), costs_(rows * launches) {}

    size_t rows() const { return costs_.size() / launches_; }
    std::span<Cost> operator[](size_t row) { return {&costs_[row * launches_], launches_}; }
    std::span<const Cost> operator[](size_t row) const { return {&costs_[row * launches_], launches_}; }

private:
    size_t launches_;
    std::vector<Cost> costs_;
};

struct Design {
    size_t launches_a = 0;
    std::vector<double> sample_cost;  // per launch, the cost that a usual sample stands for
    std::vector<double> scale;        // per launch, the factor that takes the machine's speed out of its costs
    double spread = 0;                // the typical part's squared coefficient of variation beyond sampling noise
    bool is_one_launch = false;       // the sides are two of its ranges, so no part was renamed
};

struct Difference {
    double a = 0, b = 0;  // mean scaled costs
    Estimate delta{0};
    double samples = 0;  // over all launches
    bool significant = false;
};

// Launches as they were, with no scale. `spread` comes from the finest parts there are.
Design plain_design(const CostMatrix& parts, size_t launches_a, std::vector<double> sample_cost);

// Sets `scale` and `spread` anew. The parts that did not change serve as a ruler for each launch's speed, so a slowdown
// of all alike is scaled away. Returns false, and changes nothing, where the parts are too few or disagree too much.
bool calibrate(const CostMatrix& parts, Design& design);

// Whether it is the bulk of the parts that changed, and not the machine: what `ruled` takes for changed costs the
// same in `plain`.
bool ruler_is_misled(const CostMatrix& parts, const Design& plain, const Design& ruled);

// How the logarithm of the scale differs between the sides.
Estimate scale_change(const Design& design);

// One part on its own; `significant` is left false.
Difference test_part(std::span<const Cost> costs, const Design& design);

// Sets `significant`, with the false discovery rate held at `rate`. Those with fewer samples could hardly be
// significant, and would dilute the rate.
void mark_discoveries(std::span<Difference* const> differences, double least_samples, double rate);

// Every row, marked in that way.
std::vector<Difference> test_parts(const CostMatrix& parts, const Design& design, double rate,
                                   double least_samples = 8);

}  // namespace perfgap::stats
