#pragma once

#include "cli/parser.h"

namespace perfgap::cli {

void add_compare(Command& root);
void add_bisect(Command& root);
void add_report(Command& root);
void add_stats(Command& root);
void add_diff(Command& root);
void add_convert(Command& root);
void add_record(Command& root);
void add_top(Command& root);
void add_callers(Command& root);
void add_flame(Command& root);
void add_timeline(Command& root);
void add_memory(Command& root);
void add_leaks(Command& root);
void add_doctor(Command& root);
void add_codecache(Command& root);
void add_heap(Command& root);
void add_open(Command& root);
void add_jit(Command& root);
void add_manual(Command& root);
void add_complete(Command& root);

}  // namespace perfgap::cli
