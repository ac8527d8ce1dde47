#pragma once

#include <span>

#include "jvm_agent/hotspot/known_method.h"
#include "jvm_agent/hotspot/scopes.h"
#include "jvm_agent/hotspot/virtual_threads.h"
#include "jvm_agent/placeholders.h"
#include "sampler/stacks/unwind.h"

namespace perfgap::jvm {

// Reads the frames of the calling thread from a given one to the root. It is strict: each return address must be a
// place where the compiler recorded a call, and the last frame must be the thread's first call into Java. A reading
// that gets there therefore also proves that it began at a real frame. It may fault on one that did not.
class FrameReader {
public:
    FrameReader(const VmStructs& structs, const CodeCache& code_cache, int jdk_release);

    // It reads a JVM that publishes all that it needs, and whose answers about `method` match its own.
    void check_against(jvmtiEnv& jvmti, const KnownMethod& method);
    bool knows_this_jvm() const { return usable_; }

    VirtualThreads& virtual_threads() { return virtual_threads_; }
    const VirtualThreads& virtual_threads() const { return virtual_threads_; }

    struct Request {
        uintptr_t thread = 0;  // the caller's `JavaThread*`
        sampler::StackBounds stack;
        std::span<sampler::RawFrame> out;  // if it fills up, the last frame says so
        // Adds the native frames between Java frames, and goes past a method without an id, such as an obsolete one.
        bool for_cpu_sample = false;
    };
    struct Reading {
        size_t frames = 0;  // leaf first; 0 if it failed
        bool on_virtual_thread = false;
    };

    // Whether the thread has noted its last Java frame in its anchor, as it does on entering the VM or native code.
    bool has_anchor(uintptr_t thread) const;
    Reading from_anchor(const Request& request) const;
    // The frame must be complete. `interrupted` says that its pc is not a return address.
    Reading from_frame(const Request& request, sampler::Registers frame, bool interrupted) const;

    // Where `bytecode` lies in the method of an interpreted frame, if it does.
    std::optional<int32_t> index_in_frame(uintptr_t fp, uintptr_t bytecode) const;
    // Null if it has none, or is no method.
    jmethodID checked_id_of(uintptr_t method) const;

private:
    struct Cursor;

    Reading finish(Cursor& cursor) const;
    void start_at_anchor(uintptr_t anchor, Cursor& cursor) const;
    bool step(Cursor& cursor) const;
    bool step_over_call_stub(Cursor& cursor) const;
    bool step_over_stub(const Blob& blob, Cursor& cursor) const;
    bool add_parked_frames(Cursor& cursor) const;
    bool add_chunk(VirtualThreads::Chunk chunk, Cursor& cursor) const;
    bool add_interpreted(uintptr_t fp, Cursor& cursor) const;
    bool add_compiled(const Blob& blob, uintptr_t pc, uintptr_t sp, Cursor& cursor) const;
    uint16_t code_size_of(uintptr_t method) const;

    struct Offsets {
        uintptr_t thread_anchor, wrapper_anchor, anchor_sp, anchor_pc, anchor_fp, call_stub_return;
        uintptr_t const_method, const_method_size, code_size, method, compile_id, blob_name;
    } at_{};
    const CodeCache& code_cache_;
    const Scopes scopes_;
    VirtualThreads virtual_threads_;
    const int bytecode_slot_;
    bool has_tables_, ids_are_numbers_ = false;
    std::atomic<bool> usable_ = false;  // publishes the one above
};

}  // namespace perfgap::jvm
