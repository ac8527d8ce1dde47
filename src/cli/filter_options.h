#pragma once

#include "cli/parser.h"
#include "profile/views/filter.h"

namespace perfgap::cli {

void add_filter_options(Command& command, profile::Filter& filter);

}  // namespace perfgap::cli
