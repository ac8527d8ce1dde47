#pragma once

#include <optional>
#include <string>
#include <vector>

#include "answers/presentation.h"
#include "experiment/experiment.h"
#include "experiment/results/primary.h"
#include "profile/series.h"

// Is there a gap between two sides, how large is it, and what causes it?
namespace perfgap::answers {

struct VerdictRequest {
    std::optional<std::string> metric;
    std::optional<double> margin, confidence, fail_if_worse;
    Presentation presentation;
};

struct Verdicts {
    report::Document document;
    std::optional<experiment::GateResult::Outcome> gate;
    bool run_failed = false;
    std::vector<experiment::Judgement> judgements;
};

// Overrides the experiment's own standards with those that were asked for.
void apply(const VerdictRequest& request, experiment::Experiment& experiment);

Verdicts judge_experiment(experiment::Experiment experiment, const VerdictRequest& request,
                          std::vector<std::string> warnings);

// For results that were measured elsewhere.
struct StatsRequest : VerdictRequest {
    std::vector<std::string> a, b;  // without `b`, one file that holds both sides
    experiment::Directions higher_is_better;
    experiment::ReadOptions read;
};

Verdicts judge_results(const StatsRequest& request);

struct DiffSide {
    std::vector<std::string> files;
    std::vector<double> work;  // none, one for all files, or one for each
};

struct DiffRequest {
    DiffSide a, b;
    std::string event;
    std::optional<double> confidence;
    profile::Filter filter;
    std::optional<double> from_b, to_b;  // with either, B has a range of its own
    profile::Loader load = profile::load_profiles;
    bool with_idle = false;  // of `wall`
    Presentation presentation;
};

report::Document diff(DiffRequest request);

}  // namespace perfgap::answers
