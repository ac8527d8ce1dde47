#pragma once

#include "profile/views/leaks.h"
#include "report/document.h"

namespace perfgap::answers {

// Its method.
std::string name_of_site(const profile::Profile& profile, const profile::LeakSite& site);

// A few words for a table, such as "start-up".
std::string_view describe_pattern(const profile::LeakSite& site);

// What leaks, or else what holds the most and why that is no leak, and what the recording cannot tell.
std::vector<std::string> leak_sentences(const profile::Profile& profile, const profile::Leaks& leaks, double z);

}  // namespace perfgap::answers
