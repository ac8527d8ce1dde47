#pragma once

#include <span>
#include <vector>

#include "stats/estimate.h"

// Which parts of a cost differ between two sides, given several sampled launches of each.
namespace perfgap::stats {

// One row per part, such as a symbol, and one column per launch. A's launches come first.
class CostMatrix {
public:
    CostMatrix(size_t rows, size_t launches) : launches_(launches), costs_(rows * launches) {}

    size_t rows() const { return costs_.size() / launches_; }
    std::span<double> operator[](size_t row) { return {&costs_[row * launches_], launches_}; }
    std::span<const double> operator[](size_t row) const { return {&costs_[row * launches_], launches_}; }

private:
    size_t launches_;
    std::vector<double> costs_;
};

struct Design {
    size_t launches_a = 0;
    std::vector<double> sample_cost;  // per launch, the cost that one sample stands for
    std::vector<double> scale;        // per launch, the factor that takes the machine's speed out of its costs
    double spread = 0;                // the typical part's squared coefficient of variation beyond sampling noise
};

struct Difference {
    double a = 0, b = 0;  // mean scaled costs
    Estimate delta;
    double samples = 0;  // over all launches
    bool significant = false;
};

// Sets `scale` and `spread` from the finest parts there are. The parts that did not change serve as a ruler for each
// launch's speed, so a slowdown of all alike is scaled away. Returns false, and leaves the scales at 1, where the
// parts are too few or disagree too much to be a ruler.
bool calibrate(const CostMatrix& parts, Design& design);

// One part on its own; `significant` is left false.
Difference test_part(std::span<const double> costs, const Design& design);

// Sets `significant`, with the false discovery rate held at `rate`. Those with fewer samples could hardly be
// significant, and would dilute the rate.
void mark_discoveries(std::span<Difference* const> differences, double least_samples, double rate);

// Every row, with the false discovery rate held at `rate`.
std::vector<Difference> test_parts(const CostMatrix& parts, const Design& design, double rate);

}  // namespace perfgap::stats
