#pragma once

#include <array>
#include <span>

#include "jvm_agent/hotspot/code_cache.h"
#include "sampler/unwind.h"

// Finds the Java caller of generated code whose frame is unfinished or of a shape that AsyncGetCallTrace does not know.
// It reads x86-64 instructions; elsewhere it finds none. Safe in a signal handler.
namespace perfgap::jvm {

// Whether a compiled method has taken down its frame, which AsyncGetCallTrace would not notice.
bool is_returning(uintptr_t pc);

class Callers {
public:
    Callers(const CodeCache& cache, const Blob& blob, sampler::Registers registers, sampler::StackBounds stack);

    // The likeliest comes first.
    std::span<const sampler::Registers> found() const { return {found_.data(), count_}; }

private:
    void find_for_method(const Blob& blob);
    void find_for_stub(const Blob& blob);
    void consider(uintptr_t return_slot, bool saved_fp_below);

    const CodeCache& cache_;
    sampler::Registers registers_;
    sampler::StackBounds stack_;
    std::array<sampler::Registers, 3> found_;
    size_t count_ = 0;
};

}  // namespace perfgap::jvm
