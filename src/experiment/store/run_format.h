#pragma once

#include "experiment/store/manifest.h"

// The JSON files of a run directory. docs/reference/run-directory.md describes them.
namespace perfgap::experiment {

// The manifest's launches are neither written nor read.
void write_manifest(const Path& file, const Manifest& manifest);
Manifest read_manifest(const Path& file);

void write_code(const Path& file, const CodeRecord& code);
CodeRecord read_code(const Path& file);

// The launch's recording lies beside its file.
void write_launch(const Path& file, const Launch& launch);
Launch read_launch(const Path& file);

// The manifest's inquiry, suspects and follow-ups. Reading adds none if blocks have been added since.
void write_follow_ups(const Path& file, const Manifest& manifest);
void read_follow_ups(const Path& file, const Path& folder_of_recordings, Manifest& manifest);

}  // namespace perfgap::experiment
