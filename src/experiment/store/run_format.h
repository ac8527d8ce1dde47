#pragma once

#include "experiment/store/manifest.h"

// The JSON files of a run directory. docs/reference/run-directory.md describes them.
namespace perfgap::experiment {

// The manifest's launches are neither written nor read.
void write_manifest(const Path& file, const Manifest& manifest);
Manifest read_manifest(const Path& file);

// The launch's recording lies beside its file.
void write_code(const Path& file, const CodeRecord& code);
CodeRecord read_code(const Path& file);

void write_launch(const Path& file, const Launch& launch);
Launch read_launch(const Path& file);

}  // namespace perfgap::experiment
