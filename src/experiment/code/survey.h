#pragma once

#include "base/file.h"
#include "experiment/code/record.h"
#include "experiment/plan.h"

namespace perfgap::experiment {

// What can be told without running anything: the programs, variables and files that the plan's commands name, those
// that the scripts among them name in turn, and the sources that a build tool would compile.
CodeRecord survey_code(const Plan& plan);

// Adds a file, or a folder with its code, and returns the paths that are new to the record.
std::vector<std::string> add_used(CodeRecord& record, const Path& path, UsedFile::Kind kind, const std::string& side);

// `code` for what can be run or has the name of code, `classes` for a folder, and otherwise `input`.
UsedFile::Kind kind_of_file(const Path& path);

}  // namespace perfgap::experiment
