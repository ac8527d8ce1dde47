#pragma once

#include "answers/comparison/comparison.h"
#include "base/destination.h"
#include "cli/output.h"

// What `compare`, `report` and `stats` share.
namespace perfgap::cli {

struct VerdictOutput : OutputOptions {
    std::optional<Destination> bencher, github_benchmark;
};

void add_verdict_options(Command& command, answers::VerdictRequest& options, VerdictOutput& output);

// Prints them, and returns the exit code.
int emit_verdicts(const answers::Verdicts& verdicts, const VerdictOutput& output);

}  // namespace perfgap::cli
