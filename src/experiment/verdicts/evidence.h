#pragma once

#include <string>
#include <vector>

#include "experiment/verdicts/gate.h"
#include "experiment/verdicts/verdict.h"

// Whether an experiment's launches did their work, and whether its metrics measure that.
namespace perfgap::experiment {

// Names a side that failed while the other did not, or that served errors. Empty if there is none.
std::string failure_in(const Experiment& experiment, const Pairing& pairing);

// That, or else why the totals of a launch do not tell how much work it did. Empty if they do.
std::string flaw_in(const Experiment& experiment, const Pairing& pairing, bool wall_may_be_fixed);

// Why running side by side has hidden or made much of a gap in speed. Empty if it has not.
std::string crowding_in(const Experiment& experiment, const Pairing& pairing, const Series& speed);

std::vector<Obstacle> obstacles_in(const Experiment& experiment);

}  // namespace perfgap::experiment
