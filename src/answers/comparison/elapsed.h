#pragma once

#include "causes/waiting/division.h"
#include "experiment/verdicts/judgement.h"
#include "report/document.h"

namespace perfgap::answers {

// The table `elapsed`. Its last row is what the parts leave of `whole`, if that was measured.
report::Table elapsed_table(std::vector<causes::TimePart> parts, const experiment::Series& whole, bool per_request,
                            double alpha);

}  // namespace perfgap::answers
