#pragma once

#include "sampler/call_counts.h"

// Counts calls with Ruby's hooks, which only a launch that counts has. These need the VM lock.
namespace perfgap::ruby {

// Of those among the names that are of Ruby methods, or null if there is none.
const sampler::CallCounts* begin_counting(const std::vector<std::string>& names);

// For when the calls so far are in another recording, such as the parent's. This one needs no lock.
void forget_calls();

// The counts are then marked as not whole.
void give_up_counting();

}  // namespace perfgap::ruby
