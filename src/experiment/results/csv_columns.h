#pragma once

#include "experiment/results/csv_cells.h"

// What the columns of a table mean: measurements, the benchmark, the launch, or whether that failed.
namespace perfgap::experiment::csv {

struct Table {
    std::vector<std::string> header;  // empty if the file has none
    std::vector<Row> launches;        // the first ones
    std::function<void(const RowVisitor&)> for_each_launch;
};

// Such as "n/a".
bool is_no_value(const std::string& cell);

// Such as `threads` or `size`, which more often say what was run than what came of it.
bool names_a_parameter(const std::string& column);

void read_columns(const Table& table, DecimalMark mark, const std::string& file, Measurements& into);

}  // namespace perfgap::experiment::csv
