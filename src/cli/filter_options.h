#pragma once

#include "cli/parser.h"
#include "profile/views/filter.h"

namespace perfgap::cli {

void add_filter_options(Command& command, profile::Filter& filter);

// Loads a profile and keeps the samples that pass.
profile::Profile load_filtered(const std::string& file, const profile::Filter& filter);

}  // namespace perfgap::cli
