#pragma once

#include "answers/comparison/comparison.h"
#include "cli/output.h"

// What `compare`, `report` and `stats` share.
namespace perfgap::cli {

void add_verdict_options(Command& command, answers::VerdictRequest& options, OutputOptions& output);

// Prints them, and returns the exit code.
int emit_verdicts(const answers::Verdicts& verdicts, const OutputOptions& output);

}  // namespace perfgap::cli
