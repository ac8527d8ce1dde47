#pragma once

#include "profile/views/call_tree.h"
#include "profile/views/filter.h"
#include "report/figures.h"

namespace perfgap::answers {

// The weights of samples that passed the filter. Its slices cover the filter's range, and each holds what --from and
// --to at its edges would keep. Empty if the samples have no times and are of one thread.
report::FlameGraph::Timeline timeline_of(const profile::Profile& profile, const profile::CallTree& tree,
                                         profile::Samples samples, bool are_spans, const profile::Filter& filter);

}  // namespace perfgap::answers
