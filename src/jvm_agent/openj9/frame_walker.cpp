#include "jvm_agent/openj9/frame_walker.h"

#include "jvm_agent/placeholders.h"
#include "sampler/host/signals.h"

namespace perfgap::jvm::openj9 {

using sampler::FrameKind;
using sampler::RawFrame;

// The JVM's J9StackWalkState comes first, so that the callback finds the rest.
struct FrameWalker::Progress {
    std::array<uintptr_t, 256> state{};
    const FrameWalker& walker;
    std::span<RawFrame> out;
    size_t frames = 0, steps = 0;
    bool truncated = false, broken = false;

    uintptr_t& field(uintptr_t offset) { return state[offset / sizeof(uintptr_t)]; }
};

FrameWalker::FrameWalker(const Ddr& ddr, const Vm& vm, const MethodNames& methods, const CompiledCode& code)
    : vm_(vm), methods_(methods), code_(code) {
    Facts facts(ddr);
    const auto in_thread = [&](std::string_view field) { return facts("J9VMThread", field); };
    const auto in_state = [&](std::string_view field) { return facts("J9StackWalkState", field); };
    const auto in_frame = [&](std::string_view field) { return facts("J9SFJITResolveFrame", field); };
    thread_ = {
        .size = facts.size_of("J9VMThread"),
        .pc = in_thread("pc"),
        .sp = in_thread("sp"),
        .arguments = in_thread("arg0EA"),
        .literals = in_thread("literals"),
        .flags = in_thread("privateFlags2"),
        .body_cache = in_thread("jitArtifactSearchCache"),
    };
    state_ = {
        .size = facts.size_of("J9StackWalkState"),
        .thread = in_state("walkThread"),
        .flags = in_state("flags"),
        .callback = in_state("frameWalkFunction"),
        .method = in_state("method"),
        .body = in_state("jitInfo"),
        .inline_depth = in_state("inlineDepth"),
        .bytecode_index = in_state("bytecodePCOffset"),
        .base = in_state("bp"),
    };
    helper_frame_ = {
        .size = facts.size_of("J9SFJITResolveFrame"),
        .flags = in_frame("specialFrameFlags"),
        .return_address = in_frame("returnAddress"),
        .return_sp = in_frame("taggedRegularReturnSP"),
    };
    at_ = {
        .walk = facts("J9JavaVM", "walkStackFrames"),
        .jit = facts("J9JavaVM", "jitConfig"),
        .find_body = facts("J9JITConfig", "jitGetExceptionTableFromPC"),
        .return_table = facts("J9JITConfig", "i2jReturnTable"),
    };
    value_ = {
        .walk_flags = facts.constant("J9_STACKWALK_ITERATE_FRAMES") | facts.constant("J9_STACKWALK_NO_ERROR_REPORT") |
                      facts.constant("J9_STACKWALK_RECORD_BYTECODE_PC_OFFSET"),
        .keep_walking = facts.constant("J9_STACKWALK_KEEP_ITERATING"),
        .stop_walking = facts.constant("J9_STACKWALK_STOP_ITERATING"),
        .walk_complete = facts.constant("J9_STACKWALK_RC_NONE"),
        .in_signal_handler = facts.constant("J9_PRIVATE_FLAGS2_ASYNC_GET_CALL_TRACE"),
        .no_body_cache = facts.constant("J9_STACKWALK_NO_JIT_CACHE"),
        .helper_frame = facts.constant("J9SF_FRAME_TYPE_JIT_RESOLVE", "J9SFStackFrame"),
        .helper_frame_flags = facts.constant("J9_SSF_JIT_RESOLVE"),
        .invisible = facts.constant("J9SF_A0_INVISIBLE_TAG", "J9SFStackFrame"),
        .return_table_size = facts.constant("J9SW_JIT_RETURN_TABLE_SIZE", "J9StackWalkConstants"),
    };
    known_ = facts.complete() && thread_.size <= sizeof(Thread::Copy) && state_.size <= sizeof(Progress::state) &&
             helper_frame_.size <= sizeof(Thread::HelperFrame);
}

// The mark keeps the walker from allocating and tracing. Its assertions look for it on the current thread.
FrameWalker::Thread::Thread(const FrameWalker& walker, uintptr_t thread, uintptr_t current)
    : walker_(walker),
      flags_(reinterpret_cast<uintptr_t*>(current + walker.thread_.flags)),
      jit_(word(walker.vm_.address() + walker.at_.jit)) {
    const uintptr_t mark = walker.value_.in_signal_handler;
    was_marked_ = (__atomic_fetch_or(flags_, mark, __ATOMIC_RELAXED) & mark) != 0;
    const auto& at = walker.thread_;
    std::memcpy(copy_.data(), reinterpret_cast<const void*>(thread), at.size);
    field(at.flags) |= mark;
    field(at.body_cache) = walker.value_.no_body_cache;
    stored_ = {field(at.pc), field(at.sp), field(at.arguments), field(at.literals)};
}

FrameWalker::Thread::~Thread() {
    if (!was_marked_) __atomic_fetch_and(flags_, ~walker_.value_.in_signal_handler, __ATOMIC_RELAXED);
}

// In such a frame `literals` counts the bytes pushed on top of it. Leaving it restores only `sp`.
bool FrameWalker::Thread::is_in_helper_frame() const {
    return stored_.pc == walker_.value_.helper_frame &&
           stored_.arguments == stored_.sp + stored_.literals + walker_.helper_frame_.return_sp;
}

uintptr_t FrameWalker::Thread::body_at(uintptr_t pc) const {
    uintptr_t body = 0;
    if (jit_ == 0 || word(jit_ + walker_.at_.find_body) == 0) return 0;
    sampler::run_guarded([&] { body = call_through(jit_ + walker_.at_.find_body, copy_.data(), pc); });
    return body;
}

bool FrameWalker::Thread::is_return_address(uintptr_t pc) const {
    const uintptr_t to_interpreter = jit_ != 0 ? word(jit_ + walker_.at_.return_table) : 0;
    for (size_t i = 0; to_interpreter != 0 && i < walker_.value_.return_table_size; ++i) {
        if (word(to_interpreter + i * sizeof(uintptr_t)) == pc) return true;
    }
    return body_at(pc) != 0;
}

std::optional<size_t> FrameWalker::Thread::walk(Roots roots, std::span<RawFrame> out) {
    const auto& at = walker_.thread_;
    field(at.pc) = roots.pc;
    field(at.sp) = roots.sp;
    field(at.arguments) = roots.arguments;
    field(at.literals) = roots.literals;
    Progress progress{.walker = walker_, .out = out};
    progress.field(walker_.state_.thread) = reinterpret_cast<uintptr_t>(copy_.data());
    progress.field(walker_.state_.flags) = walker_.value_.walk_flags;
    progress.field(walker_.state_.callback) = reinterpret_cast<uintptr_t>(on_frame);
    bool complete = false;
    sampler::run_guarded([&] {
        const uintptr_t result = call_through(walker_.vm_.address() + walker_.at_.walk, copy_.data(), &progress);
        complete = progress.truncated || (result == walker_.value_.walk_complete && !progress.broken);
    });
    if (progress.truncated) out.back() = {truncated_frames, FrameKind::java};
    return complete ? std::optional(progress.frames) : std::nullopt;
}

// The walker reaches compiled frames only through the frame of a helper, so this makes one up.
std::optional<size_t> FrameWalker::Thread::walk_compiled(uintptr_t pc, uintptr_t sp, std::span<RawFrame> out) {
    const auto& at = walker_.helper_frame_;
    HelperFrame frame{};
    frame[at.flags / sizeof(uintptr_t)] = walker_.value_.helper_frame_flags;
    frame[at.return_address / sizeof(uintptr_t)] = pc;
    frame[at.return_sp / sizeof(uintptr_t)] = sp | walker_.value_.invisible;
    const auto address = reinterpret_cast<uintptr_t>(frame.data());
    return walk({.pc = walker_.value_.helper_frame, .sp = address, .arguments = address + at.return_sp}, out);
}

uintptr_t FrameWalker::on_frame(uintptr_t /*thread*/, uintptr_t* state) {
    Progress& progress = *reinterpret_cast<Progress*>(state);
    const FrameWalker& self = progress.walker;
    const uintptr_t method = progress.field(self.state_.method), body = progress.field(self.state_.body);
    const bool is_visible =
        method != 0 && (body != 0 || (word(progress.field(self.state_.base)) & self.value_.invisible) == 0);
    // From a wrong start the walk may go in circles.
    progress.broken = ++progress.steps > 4 * progress.out.size() || (is_visible && !self.methods_.is_method(method));
    if (progress.broken) return self.value_.stop_walking;
    if (!is_visible) return self.value_.keep_walking;
    RawFrame& frame = progress.out[progress.frames++];
    const auto index = static_cast<intptr_t>(progress.field(self.state_.bytecode_index));
    frame = {index >= 0 && index <= UINT16_MAX ? static_cast<int32_t>(index) : -1, FrameKind::interpreted, 0, method};
    if (body != 0) {
        frame.kind = progress.field(self.state_.inline_depth) > 0 ? FrameKind::inlined : FrameKind::compiled;
        frame.tier = self.code_.level_of(body);
    }
    progress.truncated = progress.frames == progress.out.size();
    return progress.truncated ? self.value_.stop_walking : self.value_.keep_walking;
}

}  // namespace perfgap::jvm::openj9
