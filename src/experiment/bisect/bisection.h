#pragma once

#include "experiment/bisect/search.h"
#include "experiment/revisions/builds.h"

namespace perfgap::experiment {

struct Bisection {
    struct Line {
        std::vector<Commit> commits;
        Search search;
    };

    // The first is that from the good commit to the bad one. Each further one is the branch that a merge brought in,
    // where that merge is the step of the line before. There is none if the ends show no gap.
    std::vector<Line> lines;
    Judgement ends;
    // Of the last step, or else of the ends.
    Experiment comparison;
    std::map<std::string, std::string> failures;  // the first line of why, by commit

    // The last that has a step; null if none has.
    const Line* line_of_step() const;
};

// Sets what a report's options say of verdicts.
using StandardsSetter = std::function<void(Experiment&)>;

// All is stored in `folder`, from which it also resumes.
Bisection bisect(const Plan& plan, const std::string& good, const std::string& bad, const Path& folder,
                 const StandardsSetter& set_standards, const Observer& observer);

// A new one among the user's files.
Path new_bisection_folder();

}  // namespace perfgap::experiment
