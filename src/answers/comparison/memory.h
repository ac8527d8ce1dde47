#pragma once

#include "answers/comparison/causes.h"
#include "experiment/verdicts/verdict.h"

namespace perfgap::answers {

// What each side's peak was made of, the largest change first.
report::Table peak_memory_table(const causes::MemoryPeaks& peaks, const experiment::Pairing& pairing, double alpha);

// For where there are no profiles. Empty unless a part changed.
std::string peak_memory_sentence(const causes::MemoryPeaks& peaks, double alpha);

// Why a cause of a gap in memory takes what it does, the weightiest sentence first. `edit` says how its code changed.
std::vector<std::string> reasons_for_memory(const causes::Cause& cause, const CausesView& view,
                                            const std::string& edit);

}  // namespace perfgap::answers
