#pragma once

#include <array>
#include <span>

#include "jvm_agent/hotspot/code_cache.h"
#include "sampler/stacks/unwind.h"

// Guesses the caller of generated code whose frame is unfinished or has no fixed shape. Safe in a signal handler.
namespace perfgap::jvm {

// Whether a compiled method that was interrupted at `pc` has made its frame, and not yet taken it down.
bool has_whole_frame(const Blob& blob, uintptr_t pc);

// What the interpreter and its adapters keep in registers. The method is there only while it is being entered.
uintptr_t bytecode_register(const ucontext_t& context);
uintptr_t method_register(const ucontext_t& context);

class Callers {
public:
    // `interrupted` has all registers if the code is the leaf, and is null otherwise.
    Callers(const CodeCache& cache, const Blob& blob, sampler::Registers registers, const ucontext_t* interrupted,
            sampler::StackBounds stack);

    // The likeliest comes first.
    std::span<const sampler::Registers> found() const { return {found_.data(), count_}; }

private:
    void find_for_method(const Blob& blob);
    void find_for_stub(const Blob& blob);
    void find_for_interpreter(const ucontext_t& context);
    void search_stack(uintptr_t from, bool saved_fp_below);
    void consider_slot(uintptr_t return_slot, bool saved_fp_below);
    void consider_uninterpreted(sampler::Registers caller);
    void consider(sampler::Registers caller);

    const CodeCache& cache_;
    sampler::Registers registers_;
    sampler::StackBounds stack_;
    std::array<sampler::Registers, 6> found_;
    size_t count_ = 0;
};

}  // namespace perfgap::jvm
