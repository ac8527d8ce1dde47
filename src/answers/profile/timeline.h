#pragma once

#include <functional>

#include "profile/views/call_tree.h"
#include "report/figures.h"

namespace perfgap::answers {

// Empty if the samples have no times. `cost_of` must be what the graph's widths were made from.
report::FlameGraph::Timeline timeline_of(const profile::CallTree& tree, profile::Samples samples, bool are_spans,
                                         int64_t origin, const std::function<double(const profile::Sample&)>& cost_of);

}  // namespace perfgap::answers
