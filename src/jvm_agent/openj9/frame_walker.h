#pragma once

#include <array>
#include <optional>

#include "jvm_agent/openj9/compiled_code.h"
#include "jvm_agent/openj9/method_names.h"

namespace perfgap::jvm::openj9 {

// Runs the JVM's own stack walker in a signal handler, as its AsyncGetCallTrace does. But this starts from any frame,
// works on a copy of the thread, and tells how each frame ran.
class FrameWalker {
public:
    FrameWalker(const Ddr& ddr, const Vm& vm, const MethodNames& methods, const CompiledCode& code);
    bool is_known() const { return known_; }

    // The interpreter's registers, which describe the innermost frame. A small `pc` names a kind of special frame.
    struct Roots {
        uintptr_t pc = 0, sp = 0, arguments = 0, literals = 0;
    };

    // One signal's view of the current thread, or a view of another that is at rest. A wrong start faults or fails, and
    // comes back empty.
    class Thread {
    public:
        using Copy = std::array<uintptr_t, 1024>;
        using HelperFrame = std::array<uintptr_t, 8>;

        Thread(const FrameWalker& walker, uintptr_t thread, uintptr_t current);
        Thread(const Thread&) = delete;
        ~Thread();

        // As the thread last stored them, which neither compiled code nor the interpreter does as it goes.
        Roots stored_roots() const { return stored_; }
        // Whether those describe a frame that a helper of compiled code has built and not yet left.
        bool is_in_helper_frame() const;
        // The compilation that holds `pc`, or 0.
        uintptr_t body_at(uintptr_t pc) const;
        // Whether compiled code could return there.
        bool is_return_address(uintptr_t pc) const;

        // Each returns how many frames it wrote. `sp` is that of the compiled frame which holds `pc`.
        std::optional<size_t> walk(Roots roots, std::span<sampler::RawFrame> out);
        std::optional<size_t> walk_compiled(uintptr_t pc, uintptr_t sp, std::span<sampler::RawFrame> out);

    private:
        uintptr_t& field(uintptr_t offset) { return copy_[offset / sizeof(uintptr_t)]; }

        const FrameWalker& walker_;
        uintptr_t* const flags_;
        const uintptr_t jit_;
        bool was_marked_;
        Roots stored_;
        Copy copy_;
    };

private:
    struct Progress;
    static uintptr_t on_frame(uintptr_t thread, uintptr_t* state);

    const Vm& vm_;
    const MethodNames& methods_;
    const CompiledCode& code_;
    struct {
        uintptr_t size, pc, sp, arguments, literals, flags, body_cache;
    } thread_{};
    struct {
        uintptr_t size, thread, flags, callback, method, body, inline_depth, bytecode_index, base;
    } state_{};
    struct {
        uintptr_t size, flags, return_address, return_sp;
    } helper_frame_{};
    struct {
        uintptr_t walk, jit, find_body, return_table;
    } at_{};
    struct {
        uintptr_t walk_flags, keep_walking, stop_walking, walk_complete, in_signal_handler, no_body_cache, helper_frame,
            helper_frame_flags, invisible, return_table_size;
    } value_{};
    bool known_;
};

}  // namespace perfgap::jvm::openj9
