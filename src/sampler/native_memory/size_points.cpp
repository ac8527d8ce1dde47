#include "sampler/native_memory/size_points.h"

#include <algorithm>
#include <new>

namespace perfgap::sampler {
namespace {

constexpr double finest_density = 1.0 / (8 << 10);

// A change that is lost in a race does no harm, but a closed density must stay 0.
void scale_density(std::atomic<double>& density, double from, double factor) {
    density.compare_exchange_strong(from, from * factor, std::memory_order_relaxed);
}

}  // namespace

void SizePoints::seed(uint64_t seed) {
    new (&random_) Random(seed);
    for (Countdown& countdown : countdowns_) countdown.points = next_gap();
}

void SizePoints::open(uint64_t interval) {
    double density = asked_ = 1 / static_cast<double>(std::max<uint64_t>(interval, 1));
    while (density < finest_density) density *= 2;
    // The last class has the sizes that no allocation can have, and stays closed.
    for (size_t i = 0; i + 1 < size_classes; ++i) densities_[i] = density;
}

void SizePoints::close() {
    for (std::atomic<double>& density : densities_) density = 0;
}

// So many samples of one class between two reviews halve its density.
uint32_t SizePoints::budget_at(double density) const { return density > asked_ ? 30 : 500; }

void SizePoints::review() {
    for (size_t i = 0; i < size_classes; ++i) {
        const double density = densities_[i];
        const bool has_room = 2 * taken_[i].exchange(0) < budget_at(2 * density);
        if (has_room && density < std::max(finest_density, asked_.load())) scale_density(densities_[i], density, 2);
    }
}

double SizePoints::take(size_t bytes, double points) {
    own_countdown().store(next_gap(), std::memory_order_relaxed);
    const size_t size_class = class_of(bytes);
    const double density = densities_[size_class];
    if (++taken_[size_class] % budget_at(density) == 0) scale_density(densities_[size_class], density, 0.5);
    return -std::expm1(-points);
}

}  // namespace perfgap::sampler
