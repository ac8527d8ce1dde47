#pragma once

#include <jni.h>

#include <array>
#include <atomic>

#include "jvm_agent/hotspot/vm_structs.h"
#include "sampler/stacks/unwind.h"

namespace perfgap::jvm {

// One piece of generated code.
struct Blob {
    enum class Kind { none, interpreter, method, stub };

    Kind kind = Kind::none;
    uintptr_t header = 0;
    uintptr_t code = 0;
    size_t frame_bytes = 0;  // with the return address; 0 if it has no frame of a fixed size
    uint8_t tier = 0;
};

// Reads HotSpot's code cache as it is at this moment, which is right however often an address has been reused.
// The const functions are safe in a signal handler.
class CodeCache {
public:
    explicit CodeCache(const VmStructs& structs);

    bool is_known() const { return usable_; }

    // The interpreter is generated after the cache has been set up, so no code is found before this call.
    void on_interpreter_generated(uintptr_t start, size_t size);

    bool contains(uintptr_t pc) const { return heap_of(pc) != 0; }
    bool is_interpreter(uintptr_t pc) const { return pc - interpreter_start_ < interpreter_size_; }
    bool has_interpreter_within(uintptr_t low, uintptr_t high) const { return interpreter_start_ - low < high - low; }
    Blob find(uintptr_t pc) const;
    // Where the block starts, free or not, and the header in one that is in use; 0 for none.
    uintptr_t block_at(uintptr_t pc) const;
    uintptr_t header_in(uintptr_t block) const;
    std::span<const uintptr_t> heaps() const { return {heaps_.data(), heap_count_}; }
    // As far as the first frame in generated code.
    size_t walk_native_frames(sampler::Registers& registers, sampler::StackBounds stack,
                              std::span<sampler::RawFrame> out) const;

    // Only for code that is on the caller's stack, which keeps its class from being unloaded. May be null.
    jmethodID method_of(const Blob& blob) const;
    jmethodID id_of(uintptr_t method) const;

private:
    uintptr_t heap_of(uintptr_t pc) const;

    struct Offsets {
        uintptr_t heaps, heap_count, heap_array, memory, segment_map, low, high, segment_shift, block_used, block_size;
        uintptr_t header_size, method_header_size, frame_words, code, tier;
        uintptr_t method, const_method, constants, holder, method_number, method_ids;
    } at_{};
    bool usable_ = false, has_one_heap_ = false, code_is_offset_ = false;
    std::array<uintptr_t, 8> heaps_{};
    std::atomic<size_t> heap_count_ = 0;
    uintptr_t interpreter_start_ = 0, interpreter_size_ = 0;
};

}  // namespace perfgap::jvm
