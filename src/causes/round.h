#pragma once

#include "causes/evidence.h"
#include "causes/question.h"
#include "profile/ruler.h"

namespace perfgap::causes {

// One set of profiles: the natural ones, or those with suspects kept out of line.
struct Round {
    Evidence evidence;
    profile::Ruler ruler;
};

// What one round shows.
struct Findings {
    std::vector<Cause> causes;  // some are only leads, and not significant
    stats::Difference collector, compiler, cpu_queue, total;
    double bytes = 0;                                             // all that the costlier side allocates
    std::map<std::string, stats::Estimate, std::less<>> methods;  // the change in each, significant or not
    Cause rest;                  // all that no changed method holds, with the places where it shows most
    std::vector<Cause> changed;  // the changed methods that ran, if they are few
};

// In the unit of the basis.
Launches launches_for(const Evidence& evidence, const Question& question);

Findings examine(const Round& round, const Question& question);

}  // namespace perfgap::causes
