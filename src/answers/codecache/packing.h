#pragma once

#include <span>

#include "answers/codecache/layout_view.h"
#include "codecache/advice.h"

// What packing would gain, and how to try it.
namespace perfgap::answers {

void add_replay(const LayoutView& view, report::Document& document);

report::Table suggestions_table(std::span<const codecache::Suggestion> suggestions);

}  // namespace perfgap::answers
