#pragma once

#include "cli/parser.h"
#include "heap/open.h"
#include "report/document.h"

// The commands below `perfgap heap`.
namespace perfgap::cli {

void add_heap_content_commands(Command& heap);    // what is there
void add_heap_retention_commands(Command& heap);  // what keeps it
void add_heap_file_commands(Command& heap);       // dumps and indexes

// Shows on standard error what a build is doing, once it has taken more than a second.
heap::Progress heap_progress();

// A line on standard error, in place of the progress.
void heap_notice(const std::string& line);

heap::Graph open_heap(const Path& dump);

// Starts a private report with the dump's warnings and the fact `partial`.
report::Document heap_document(std::string title, const heap::Description& description);

report::Cell object_address_cell(const heap::Graph& graph, heap::ObjectId id);  // blank for `none`
report::Cell reachability_cell(heap::State state);

}  // namespace perfgap::cli
