#pragma once

#include "heap/graph.h"

// A part of an index that is added later: a folder with a seal of its own, which is written last.
namespace perfgap::heap {

std::optional<Path> find_index_part(const Graph& graph, std::string_view name);

// Calls `write` with an empty folder, unless the part is there.
Path make_index_part(const Graph& graph, std::string_view name, const std::function<void(const Path&)>& write);

}  // namespace perfgap::heap
