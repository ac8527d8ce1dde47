#pragma once

#include "experiment/store/manifest.h"

// The files of a run directory. docs/reference/run-directory.md describes them.
namespace perfgap::experiment {

// The manifest's launches are neither written nor read.
void write_manifest(const Path& file, const Manifest& manifest);
Manifest read_manifest(const Path& file);
// To tell whether anything else has changed.
std::string text_without_tally(const Manifest& manifest);

void write_code(const Path& file, const CodeRecord& code);
CodeRecord read_code(const Path& file);

// Up to version 3 each launch had a file, and its recording lay beside that.
Launch read_launch(const Path& file);

struct StoredBlock {
    BlockCounts tally;  // with this block
    std::vector<Launch> launches;
};
std::string block_line(const BlockCounts& tally, const std::vector<Launch>& launches);
// Nothing if the line is damaged.
std::optional<StoredBlock> parse_block_line(std::string_view line, const Path& folder_of_recordings);

// The manifest's inquiry, suspects and follow-ups. Reading adds none if blocks have been added since.
void write_follow_ups(const Path& file, const Manifest& manifest);
void read_follow_ups(const Path& file, const Path& folder_of_recordings, Manifest& manifest);

}  // namespace perfgap::experiment
