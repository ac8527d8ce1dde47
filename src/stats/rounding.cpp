#include "stats/rounding.h"

#include <algorithm>
#include <cmath>

#include "stats/estimate.h"

namespace perfgap::stats {

double decimal_step(std::span<const double> values) {
    for (int decimals = 0; decimals <= 9; ++decimals) {
        const double step = std::pow(10, -decimals);
        const auto is_multiple = [step](double value) {
            return std::abs(value - step * std::round(value / step)) <= 1e-12 * std::abs(value);
        };
        if (std::ranges::all_of(values, is_multiple)) return step;
    }
    return 0;
}

double rounding_error(std::span<const double> values, double step) {
    const Summary summary = summarize(values);
    return summary.max - summary.min < 1.5 * step ? step / 2 : 0;
}

}  // namespace perfgap::stats
