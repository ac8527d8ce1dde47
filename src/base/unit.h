#pragma once

#include <cstdint>

namespace perfgap {

// Of a metric, of a sample's weight, and of a figure's axis.
enum class Unit : uint8_t { number, seconds, bytes, samples, percent, per_second };

}  // namespace perfgap
