#pragma once

#include <span>

#include "base/destination.h"
#include "experiment/verdicts/judgement.h"

// B's results for the services that keep a history of them: the mean of each primary metric, with its 95% interval.
namespace perfgap::answers {

// In the Bencher Metric Format.
std::string for_bencher(std::span<const experiment::Judgement> judgements);
OutputKind bencher_kind();

// For github-action-benchmark's tool `customSmallerIsBetter`, so a rate is given as its inverse.
std::string for_github_benchmark(std::span<const experiment::Judgement> judgements);
OutputKind github_benchmark_kind();

}  // namespace perfgap::answers
