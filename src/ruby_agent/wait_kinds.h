#pragma once

#include <span>

#include "recording/format.h"
#include "ruby_agent/methods.h"

// Ruby does not say why it blocks, but the method on top of the stack does. The stacks are resolved.
namespace perfgap::ruby {

recording::WaitKind kind_of_wait(Methods& methods, std::span<const RawFrame> stack, bool has_waker);

// From the method on that left the fiber's wait to a scheduler. Empty if the fiber gave way for another reason.
std::span<const RawFrame> beneath_scheduler(Methods& methods, std::span<const RawFrame> stack);

}  // namespace perfgap::ruby
