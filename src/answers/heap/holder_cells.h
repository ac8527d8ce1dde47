#pragma once

#include "answers/heap/cells.h"
#include "heap/queries/outside_memory.h"

// The words for holders, and for the memory outside the heap that they hold.
namespace perfgap::answers {

// Scripts get "a.B.cache", and people "static a.B.cache".
report::Cell holder_cell(const heap::Holder& holder);
report::Cell holder_kind_cell(const heap::Holder& holder);
std::string capitalized_title(const heap::Holder& holder);  // for the start of a sentence

// "static a.B.all > ... > a.C.items"
std::string short_path(const std::vector<heap::Holder>& path);
// Scripts get every step.
report::Cell holder_path_cell(const std::vector<heap::Holder>& path);

std::string outside_owners(heap::OutsideKind kind, uint64_t objects);  // "600 direct buffers"
std::string outside_size(heap::OutsideKind kind, uint64_t bytes);
// The table `outside` and its total.
void add_outside_memory(report::Document& document, const heap::Graph& graph,
                        const std::vector<heap::OutsideHolding>& holdings);

}  // namespace perfgap::answers
