#pragma once

#include <span>

// Numbers that were written with few digits.
namespace perfgap::stats {

// The largest power of ten, up to 1, of which all the values are multiples. 0 if there is none above 1e-9.
double decimal_step(std::span<const double> values);

// How far the mean of values that were rounded to `step` may lie from that of the true ones, beyond what their spread
// shows. Among values that spread over several steps, rounding is only more noise.
double rounding_error(std::span<const double> values, double step);

}  // namespace perfgap::stats
