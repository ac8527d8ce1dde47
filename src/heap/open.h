#pragma once

#include "heap/graph.h"
#include "heap/index/cache.h"
#include "heap/reader.h"

namespace perfgap::heap {

// The regular file that a dump's name stands for, where "-" is standard input. Empty for a pipe.
std::optional<Path> file_of_dump(const Path& dump);

// Opens the dump's index, and builds it first if there is none. These three also tidy the cache.
Graph open_graph(const Path& dump, const Progress& progress, const Notice& notice = {});

// The classes with their counts and sizes: from the index if there is one, and otherwise from one quick pass.
Description describe(const Path& dump, const Progress& progress, const Notice& notice = {});

// Calls `use` with a reader of the dump, if that is a plain core and has no index yet.
void with_unindexed_core(const Path& dump, const Progress& progress, const Notice& notice,
                         const std::function<void(Reader&)>& use);

}  // namespace perfgap::heap
