#include "report/estimates.h"

#include <cmath>

namespace perfgap::report {

EstimateCells estimate(double value, double low, double high, const std::function<Cell(double)>& cell_of) {
    EstimateCells cells;
    if (!std::isnan(value)) cells.value = cell_of(value);
    if (std::isnan(low) || std::isnan(high)) return cells;
    cells.low = cell_of(low);
    cells.high = cell_of(high);
    return cells;
}

EstimateCells percent_change(double value, double low, double high) {
    return estimate(value, low, high, [](double fraction) { return percent(fraction, true); });
}

}  // namespace perfgap::report
