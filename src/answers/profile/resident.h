#pragma once

#include <span>

#include "answers/profile/profile.h"
#include "report/document.h"

namespace perfgap::answers {

// What resident memory is used for, at its peak and over time.
report::Document resident_memory(const ProfileRequest& request);

// Such as "heap +12.0 MiB, malloc -3.00 MiB".
std::string main_changes(const profile::MemoryBytes& change);

// Each part of a ledger over time. Times count from `origin`.
report::Figure ledger_figure(std::span<const profile::MemoryReading> ledger, int64_t origin);

}  // namespace perfgap::answers
