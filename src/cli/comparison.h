#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/output.h"
#include "experiment/experiment.h"
#include "experiment/gate.h"

// What `compare`, `report` and `stats` share.
namespace perfgap::cli {

struct VerdictOptions {
    OutputOptions output;
    std::optional<std::string> metric;
    std::optional<double> margin, confidence, fail_if_worse;
};

void add_verdict_options(Command& command, VerdictOptions& options);

// Overrides the experiment's own standards with those that were given.
void apply(const VerdictOptions& options, experiment::Experiment& experiment);

// Adds the gate's outcome to the document, prints it, and returns the exit code.
int emit_with_gate(report::Document& document, std::span<const experiment::Judgement> judgements,
                   std::span<const experiment::Obstacle> obstacles, double alpha, bool metric_was_named,
                   const VerdictOptions& options);

// Analyses the experiment, prints the report, and returns the exit code.
int report_experiment(experiment::Experiment experiment, const VerdictOptions& options,
                      std::vector<std::string> warnings);

}  // namespace perfgap::cli
