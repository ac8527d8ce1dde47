#pragma once

#include "answers/heap/dump.h"
#include "cli/parser.h"

// The commands below `perfgap heap`.
namespace perfgap::cli {

bool is_heap_dump(const std::string& file);

// Shows on standard error what a build is doing, once it has taken more than a second.
heap::Progress heap_progress();

// A line on standard error, in place of the progress.
void heap_notice(const std::string& line);

void add_heap_content_commands(Command& heap);    // what is there
void add_heap_retention_commands(Command& heap);  // what keeps it
void add_heap_shell(Command& heap);

}  // namespace perfgap::cli
