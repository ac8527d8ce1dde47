#pragma once

#include "profile/formats/jfr/jfr_weights.h"

// Events whose weights are wrong as they stand, and are set right from the totals that the file has beside them.
namespace perfgap::profile::jfr {

// An allocation sample weighs all that its thread allocated since the one before. So a thread's first may hold all
// that it allocated before the recording (JDK-8307488).
void drop_earlier_allocation(Findings& findings, Profile& profile);

// From JDK 25 on, and in Datadog's profiler, only so many exceptions a second have an event.
void scale_throttled_exceptions(Findings& findings, Profile& profile);

// The JDK reports each Error twice: from its own constructor and from that of Throwable. This needs the stacks.
void drop_repeated_errors(Profile& profile);

}  // namespace perfgap::profile::jfr
