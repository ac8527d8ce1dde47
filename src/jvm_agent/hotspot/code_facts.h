#pragma once

#include "jvm_agent/hotspot/code_cache.h"
#include "recording/writer.h"
#include "sampler/memory/mappings.h"

namespace perfgap::jvm {

// What HotSpot knows about a piece of generated code and JVMTI does not tell. The code cache never gives memory back
// to the system, so these reads cannot fault even if the code has been freed.
class CodeFacts {
public:
    CodeFacts(const VmStructs& structs, const CodeCache& cache);

    bool are_known() const { return usable_; }

    // The addresses that are reserved for each.
    std::vector<sampler::AddressRange> heaps_of_methods() const;
    // Free or not; empty beyond the last.
    sampler::AddressRange block_at(uintptr_t address) const;
    // The block's header, unless it is free or not yet ready; else 0. The caller must check that it is a method's.
    uintptr_t installed_method_in(uintptr_t block) const;

    // Fills in the tier, block and compilation of `code`, which has its address and size. Returns its header, or 0.
    uintptr_t describe(recording::Code& code) const;

    enum class State { in_use, retired, gone };
    State state_of(uintptr_t header, uint32_t compile_id) const;
    bool is_in_cache(uintptr_t header, uint32_t compile_id) const;
    [[gnu::always_inline]] void prefetch(uintptr_t header) const {
        for (const uintptr_t at : {header - at_.block_header_size, header + at_.compile_id, header + at_.state})
            __builtin_prefetch(reinterpret_cast<const void*>(at));
    }

private:
    uint64_t block_bytes(uintptr_t block) const;

    const CodeCache& cache_;
    struct Offsets {
        uintptr_t heaps, heap_array, segment_shift, block_length, block_header_size, compile_id, entry_bci, state;
        uintptr_t reserved_low, reserved_high;
    } at_{};
    bool usable_ = false, has_one_heap_ = false;
};

}  // namespace perfgap::jvm
