#pragma once

#include "experiment/results/csv_cells.h"

namespace perfgap::experiment {

// A table with one row per launch and one column per metric, or one number per line.
void read_csv(const csv::Sheet& sheet, const ReadOptions& options, Measurements& into);

}  // namespace perfgap::experiment
