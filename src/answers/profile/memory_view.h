#pragma once

#include "answers/profile/profile_view.h"

// The tables and sentences for the events that weigh bytes.
namespace perfgap::answers {

// The totals with their intervals, beside the JVM's own count for `alloc` and what was left out for `live`.
void add_memory_totals(const ProfileView& view, report::Document& document);

// Most bytes are allocated deep in the JDK, and then a sentence names the program's own method that has the most.
void name_own_allocator(const ProfileView& view, report::Document& document);

// Bytes and objects for each group, by where they were allocated.
report::Table memory_table(const ProfileView& view, profile::Grouping grouping, const std::string& group);

// "±3.1%", or "-40% +65%" where the interval is lopsided.
std::string describe_reach(const profile::WeightEstimate& amount);

}  // namespace perfgap::answers
