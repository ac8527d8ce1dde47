#pragma once

#include <map>
#include <span>

#include "answers/comparison/comparison.h"

namespace perfgap::answers {

report::Cell quantity(double value, Unit unit);

// "B is 4.1% slower (3.2% to 5.0%): wall time 1.20 s to 1.25 s, 10 runs each."
std::string verdict_sentence(const experiment::Judgement& judgement, double margin);

// For a metric that differs where the primary one does not.
std::string other_gap_sentence(const experiment::Judgement& judgement);

// The sentences for the primary metric or, where it has many benchmarks, their tally and the largest changes.
std::vector<std::string> verdict_sentences(std::span<const experiment::Judgement> judgements, double margin,
                                           std::string_view what = "benchmarks");

// Names the other metrics of the same comparison that changed; empty if none did.
std::string side_effects_sentence(std::span<const experiment::Judgement> judgements, const std::string& benchmark);

// The comparisons of several variants. `causes` has the main cause of each, by its name.
report::Table ranking_table(std::span<const experiment::Judgement> judgements,
                            const std::map<std::string, std::string>& causes, double confidence);
report::Table metrics_table(std::span<const experiment::Judgement> judgements, double confidence);
report::Table statistics_table(std::span<const experiment::Judgement> judgements);
std::vector<report::Figure> run_plots(std::span<const experiment::Judgement> judgements, double confidence);

// Adds the gate's outcome, if one was asked for.
Verdicts with_gate(report::Document document, std::span<const experiment::Judgement> judgements,
                   std::span<const experiment::Obstacle> obstacles, const VerdictRequest& request, double alpha,
                   bool metric_was_named);

// Removes the `benchmark` column where there is only one comparison.
void drop_benchmark_if_single(report::Table& table);

}  // namespace perfgap::answers
