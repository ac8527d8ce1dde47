#pragma once

#include <functional>

#include "report/document.h"

// How an estimate and its interval are shown, in tables and in sentences.
namespace perfgap::report {

struct EstimateCells {
    Cell value, low, high;  // null where they are not known

    Cell interval() const { return text(range()); }
    std::string range() const { return low.shown.empty() ? "" : low.shown + " to " + high.shown; }
};

EstimateCells estimate(double value, double low, double high, const std::function<Cell(double)>& cell_of);

// A change as fractions, shown in percent with their signs.
EstimateCells percent_change(double value, double low, double high);

}  // namespace perfgap::report
