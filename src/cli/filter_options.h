#pragma once

#include "cli/parser.h"
#include "profile/views/filter.h"

namespace perfgap::cli {

void add_time_options(Command& command, profile::Filter& filter);
void add_filter_options(Command& command, profile::Filter& filter);
void add_idle_option(Command& command, bool& with_idle);
// For the commands that show whole stacks.
void add_folding_option(Command& command, profile::Filter& filter);

}  // namespace perfgap::cli
