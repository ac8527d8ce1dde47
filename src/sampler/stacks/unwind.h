#pragma once

#include "sampler/runtime_adapter.h"

namespace perfgap::sampler {

struct Registers {
    uintptr_t pc = 0, sp = 0, fp = 0;
    uintptr_t link = 0;  // on AArch64, and only in the leaf
};

// AArch64 may sign a return address in its top bits.
inline uintptr_t without_signature(uintptr_t pc) { return pc & ((uintptr_t{1} << 48) - 1); }

Registers registers_of(const ucontext_t& context);
void set_registers(ucontext_t& context, const Registers& registers);

// Not for a signal handler.
StackBounds current_stack();

// Must be called once, outside a signal handler.
void prepare_unwinding();

// Walks native frames, by the libraries' unwind tables where the C library can find them without a lock (glibc 2.35)
// and otherwise by frame pointers. It reads no stack memory outside `stack`, and is safe in a signal handler.
// Afterwards `registers` are those of the first frame in generated code; their pc is 0 if none was reached.
size_t walk_native_frames(Registers& registers, StackBounds stack, std::span<RawFrame> out,
                          bool (*is_generated)(uintptr_t pc));

}  // namespace perfgap::sampler
