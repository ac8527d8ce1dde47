#pragma once

#include <string>
#include <string_view>

#include "base/unit.h"

namespace perfgap::experiment {

// How sure it is which way is better. Where a name does not say, lower counts as better.
enum class Direction { known, assumed, contradictory };

struct MetricTraits {
    std::string label;  // for sentences: "wall time"
    Unit unit = Unit::number;
    bool higher_is_better = false;
    bool measures_speed = false;  // so that a worse value may be called "slower"
    int rank = 0;                 // its place in a report
    Direction direction = Direction::known;
    bool counts_failures = false;
};

// For a name that perfgap does not know, such as a CSV column, the traits follow from the words in it.
MetricTraits traits_of(std::string_view metric);

}  // namespace perfgap::experiment
