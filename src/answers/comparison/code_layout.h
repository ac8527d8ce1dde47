#pragma once

#include <span>
#include <string>

#include "codecache/layout/change.h"
#include "experiment/verdicts/verdict.h"
#include "report/estimates.h"

// Whether the hot code lies differently on the two sides.
namespace perfgap::answers {

report::Table layout_change_table(std::span<const codecache::MeasureChange> changes, const experiment::Pairing& pairing,
                                  double alpha);

}  // namespace perfgap::answers
