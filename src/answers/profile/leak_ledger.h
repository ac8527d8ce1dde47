#pragma once

#include "profile/views/leaks.h"
#include "report/document.h"

namespace perfgap::answers {

// Begins the headline with how resident memory grew in the later half of the run, and how much of that the growing
// sites explain. Nothing if the recording has no ledger.
void open_with_ledger(const profile::Profile& profile, const profile::Leaks& leaks, report::Document& document);

}  // namespace perfgap::answers
