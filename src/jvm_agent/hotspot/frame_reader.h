#pragma once

#include <optional>
#include <span>

#include "jvm_agent/hotspot/code_cache.h"
#include "sampler/runtime.h"

namespace perfgap::jvm {

// Reads the Java frames of the calling thread from within a JVMTI event, several times as fast as GetStackTrace and
// with the same result. There every frame has stopped at a call, so nothing needs guessing; whatever is out of the
// ordinary, such as a deoptimised frame or a virtual thread, makes it give up.
class FrameReader {
public:
    FrameReader(const VmStructs& structs, const CodeCache& code_cache, int jdk_release);

    // Returns how many frames it wrote, leaf first, or nothing if it gave up. `thread` is the caller's `JavaThread*`.
    std::optional<size_t> read(uintptr_t thread, sampler::StackBounds stack, std::span<sampler::RawFrame> out) const;

private:
    struct Cursor;

    void start_at_anchor(uintptr_t anchor, Cursor& cursor) const;
    bool step(Cursor& cursor) const;
    bool add_interpreted(Cursor& cursor) const;
    bool add_compiled(const Blob& blob, Cursor& cursor) const;
    uintptr_t scope_at(const Blob& blob, uintptr_t pc) const;
    uint32_t take_number(uintptr_t& position) const;

    struct Offsets {
        uintptr_t thread_anchor, wrapper_anchor, anchor_sp, anchor_pc, anchor_fp, call_stub_return;
        uintptr_t const_method, const_method_size, code_size, method;
        uintptr_t places, places_end, place_size, place_pc, place_scope, scopes, metadata;
        uintptr_t immutable_data, mutable_data;
    } at_{};
    const CodeCache& code_cache_;
    const uint32_t excluded_bytes_;  // from JDK 20, the numbers in debug information avoid the byte 0
    bool has_separate_data_, usable_;
};

}  // namespace perfgap::jvm
