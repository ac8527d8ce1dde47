#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "jit/contrast.h"
#include "report/estimates.h"

// What the JIT did.
namespace perfgap::answers {

// Runs added up.
void add_jit_census(report::Document& document, std::span<const jit::CompilerRun> runs);

struct JitComparison {
    jit::Sides sides;
    std::array<std::string, 2> names{"A", "B"};
    std::string benchmark;
    double confidence = 0.95;
    double alpha = 1 - confidence;  // less where the number of runs depended on their results
};

// All of it, for `perfgap jit --vs`.
void add_jit_contrast(report::Document& document, const JitComparison& comparison);

// For `compare`: sentences only about hot code, and always the same tables, each with a `benchmark` column.
report::Document jit_section(const JitComparison& comparison, bool with_figures);

// What the files above share. Where a source does not tell a figure, it is NaN, and its cell null.
report::Cell cell_if_known(double value, Unit unit = Unit::number);
report::Cell tier_cell(jit::Tier tier);
report::Cell text_if_any(std::string_view text);
report::Table jit_runs_table(std::span<const jit::CompilerRun> runs);
report::Curves::Line compilations_line(std::span<const jit::CompilerRun> runs, std::string group);

// What these runs cannot tell, and how to get it; empty if nothing.
std::string jit_blind_spots(std::span<const jit::CompilerRun> runs);

}  // namespace perfgap::answers
