#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

// What a launch that exited with 0 gives away about itself.
namespace perfgap::experiment {

// Such as "an uncaught java.io.IOException" or "an error inside a pipe", each once. They hold no message.
std::vector<std::string> failure_signs(std::string_view output, const std::vector<profile::Process>& processes);

// Whether it is a harness such as JMH, or prints operations a second. It may then run for a fixed time.
bool reports_a_rate(std::string_view output, const std::vector<profile::Process>& processes);

}  // namespace perfgap::experiment
