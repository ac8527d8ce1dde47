#pragma once

#include "answers/heap/dump.h"
#include "profile/views/leaks.h"
#include "report/document.h"

namespace perfgap::answers {

// For the sites that grow, or else the largest: what holds the objects in the dump that have the classes and sizes of
// theirs. A dump does not say where an object was made.
void add_holders_of_sites(const profile::Profile& profile, const profile::Leaks& leaks, HeapDump& dump,
                          report::Document& document);

}  // namespace perfgap::answers
