#pragma once

#include "cli/parser.h"
#include "profile/views/filter.h"

namespace perfgap::cli {

void add_filter_options(Command& command, profile::Filter& filter);
void add_idle_option(Command& command, bool& with_idle);

}  // namespace perfgap::cli
