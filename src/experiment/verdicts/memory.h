#pragma once

#include "causes/evidence.h"
#include "causes/question.h"
#include "experiment/verdicts/verdict.h"

namespace perfgap::experiment {

// What the peak was made of in the timed launches. In those, direct buffers are told from the rest of malloc's memory
// only at the end, so for an earlier peak they are taken from the profiles, unless those are null.
causes::MemoryPeaks memory_peaks(const Experiment& experiment, const Pairing& pairing,
                                 const causes::Evidence* profiles);

// The live heap or the peak, if it differs by enough to matter and is not the primary metric.
const Judgement* clear_change_of_memory(std::span<const Judgement> judgements, const Pairing& pairing);

}  // namespace perfgap::experiment
