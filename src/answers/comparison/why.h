#pragma once

#include "answers/comparison/attribution.h"
#include "answers/comparison/causes.h"

namespace perfgap::answers {

// All that profiles say about one gap, as `compare`, `report` and `diff` give it. `changes` may be null.
report::Document why_section(const CausesView& causes, const AttributionView& attribution,
                             const std::vector<profile::EventChange>* changes, bool with_figures);

}  // namespace perfgap::answers
