#pragma once

#include <cstddef>
#include <optional>

// Under `ulimit -v` or `ulimit -d`, even memory that the agent never touches is lost to the program.
namespace perfgap::sampler {

// The lower of the two limits, in bytes.
std::optional<size_t> address_space_limit();

// Whether the limit is so low that the agent should do without what is large and not needed.
bool is_short_of_address_space();

// To be called before the agent starts a thread. Does nothing without a limit.
void prepare_for_limited_memory();

// Whether an allocation of the agent's has needed the memory that was put by, in which case it should stop.
bool has_run_out_of_memory();

}  // namespace perfgap::sampler
