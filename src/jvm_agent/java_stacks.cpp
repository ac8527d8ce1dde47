#include "jvm_agent/java_stacks.h"

#include <dlfcn.h>

#include <algorithm>

#include "jvm_agent/hotspot/callers.h"
#include "sampler/signals.h"
#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::FrameKind;
using sampler::load;
using sampler::RawFrame;
using sampler::Registers;
using sampler::StackBounds;

namespace {

// Of HotSpot's JavaThreadState. In these no other thread looks at the stack.
constexpr int32_t thread_in_vm = 6, thread_in_java = 8;

const CodeCache* the_code_cache = nullptr;

bool is_generated(uintptr_t pc) { return the_code_cache->contains(pc); }

}  // namespace

// The JVM's frames are {jint bci; jmethodID method}, which RawFrame matches, so it writes them in place.
struct JavaStacks::CallTrace {
    JNIEnv* jni;
    jint count;
    RawFrame* frames;
};
static_assert(sizeof(RawFrame) == 16 && offsetof(RawFrame, position) == 0 && offsetof(RawFrame, address) == 8);

JavaStacks::JavaStacks(void* library, const VmStructs& structs, const CodeCache& code_cache)
    : get_call_trace_(reinterpret_cast<decltype(get_call_trace_)>(dlsym(library, "AsyncGetCallTrace"))),
      code_cache_(code_cache) {
    the_code_cache = &code_cache;
    Layout layout(structs);
    anchor_sp_at_ = layout("JavaThread", "_anchor") + layout("JavaFrameAnchor", "_last_Java_sp");
    anchor_pc_at_ = layout("JavaThread", "_anchor") + layout("JavaFrameAnchor", "_last_Java_pc");
    anchor_fp_at_ = layout("JavaThread", "_anchor") + layout("JavaFrameAnchor", "_last_Java_fp");
    state_at_ = layout("JavaThread", "_thread_state");
    knows_anchor_ = layout.complete();
}

sampler::Walk JavaStacks::walk(JavaThread thread, const ucontext_t& context, StackBounds stack, Frames out) const {
    Registers registers = sampler::registers_of(context);
    size_t count = walk_native_frames(registers, stack, out.first(sampler::max_native_frames), is_generated);
    const bool is_leaf = count == 0;
    const bool left_java = has_left_java(thread);
    size_t java_frames = 0;
    if (left_java) {
        const Blob blob = code_cache_.find(registers.pc);
        const bool in_stub = is_leaf && blob.kind == Blob::Kind::stub;
        if (in_stub) out[count++] = frame_of(blob, registers.pc);
        java_frames = walk_from_anchor(thread, context, stack, out.subspan(count));
        if (is_leaf) mark_how_it_ran(blob, out.subspan(count, java_frames));
        if (java_frames == 0 && count == 0) out[count++] = frame_of(blob, registers.pc);
        if (java_frames == 0) out[count++] = {unknown_java_frames, FrameKind::java};
    } else if (registers.pc != 0) {
        java_frames = walk_generated(thread, registers, is_leaf, stack, out.subspan(count));
    } else {
        java_frames = trace(thread, context, out.subspan(count));
    }
    return {count + java_frames, is_leaf ? registers.pc : 0};
}

size_t JavaStacks::walk_generated(JavaThread thread, Registers registers, bool is_leaf, StackBounds stack,
                                  Frames out) const {
    const Blob blob = code_cache_.find(registers.pc);
    const bool has_java_frame =
        blob.kind == Blob::Kind::interpreter || (blob.kind == Blob::Kind::method && !is_returning(registers.pc));
    if (has_java_frame) {
        if (const size_t count = trace_at(thread, registers, !is_leaf, out)) return count;
    }
    // A return address may be wrong, and only the leaf's method is sure to be loaded.
    const size_t own = is_leaf || blob.kind == Blob::Kind::stub ? 1 : 0;
    if (own > 0) out[0] = frame_of(blob, registers.pc);
    if (blob.kind != Blob::Kind::none) {
        const Callers callers(code_cache_, blob, registers, stack);
        for (const Registers& caller : callers.found()) {
            if (const size_t count = trace_at(thread, caller, true, out.subspan(own))) return own + count;
        }
    }
    out[own] = {unknown_java_frames, FrameKind::java};
    return own + 1;
}

bool JavaStacks::has_left_java(JavaThread thread) const {
    return knows_anchor_ && thread.jni != nullptr && thread.hotspot != 0 &&
           load<uintptr_t>(thread.hotspot + anchor_sp_at_) != 0;
}

// The anchor is where a thread notes its last Java frame on leaving it. AsyncGetCallTrace gives up if the pc is not
// filled in yet, or if that frame is a stub's. So the anchor is completed for the call, and put back afterwards.
size_t JavaStacks::walk_from_anchor(JavaThread thread, const ucontext_t& context, StackBounds stack, Frames out) const {
    const auto state = load<int32_t>(thread.hotspot + state_at_);
    auto& anchor_sp = *reinterpret_cast<volatile uintptr_t*>(thread.hotspot + anchor_sp_at_);
    auto& anchor_pc = *reinterpret_cast<volatile uintptr_t*>(thread.hotspot + anchor_pc_at_);
    const uintptr_t saved_sp = anchor_sp, saved_pc = anchor_pc;
    constexpr uintptr_t word = sizeof(uintptr_t);
    if ((state != thread_in_vm && state != thread_in_java) || !stack.holds_word(saved_sp - word)) {
        return trace(thread, context, out);
    }
    uintptr_t sp = saved_sp;
    uintptr_t pc = saved_pc != 0 ? saved_pc : load<uintptr_t>(sp - word);
    Blob blob = code_cache_.find(pc);
    if (blob.kind == Blob::Kind::stub && blob.frame_bytes > 0 && stack.holds_word(sp + blob.frame_bytes - word)) {
        sp += blob.frame_bytes;
        pc = load<uintptr_t>(sp - word);
        blob = code_cache_.find(pc);
    }
    // An interpreted frame needs its frame pointer, which a stub does not put in the anchor.
    const bool interpreted = blob.kind == Blob::Kind::interpreter && sp == saved_sp &&
                             stack.holds_word(load<uintptr_t>(thread.hotspot + anchor_fp_at_));
    if (blob.kind != Blob::Kind::method && !interpreted) return trace(thread, context, out);
    anchor_sp = sp;
    anchor_pc = pc;
    const size_t count = trace(thread, context, out);
    anchor_pc = saved_pc;
    anchor_sp = saved_sp;
    return count;
}

size_t JavaStacks::trace_at(JavaThread thread, Registers registers, bool is_return_address, Frames out) const {
    const Blob blob = code_cache_.find(registers.pc);
    // Within the call instruction, so that the JVM picks the inlined method that made the call.
    if (is_return_address && blob.kind == Blob::Kind::method) --registers.pc;
    ucontext_t context;
    context.uc_mcontext = {};
    sampler::set_registers(context, registers);
    const size_t count = trace(thread, context, out);
    mark_how_it_ran(blob, out.first(count));
    return count;
}

size_t JavaStacks::trace(JavaThread thread, const ucontext_t& context, Frames out) const {
    if (thread.jni == nullptr || get_call_trace_ == nullptr) return 0;
    CallTrace call{thread.jni, 0, out.data()};
    if (!sampler::run_guarded([&] { get_call_trace_(&call, sampler::max_managed_frames + 1, &context); })) return 0;
    const size_t count = std::max(call.count, 0);
    for (RawFrame& frame : out.first(count)) frame = {frame.position, FrameKind::java, 0, frame.address};
    if (count > sampler::max_managed_frames) out[count - 1] = {truncated_frames, FrameKind::java};
    return count;
}

RawFrame JavaStacks::frame_of(const Blob& blob, uintptr_t pc) const {
    if (blob.kind != Blob::Kind::method) return {.kind = FrameKind::stub, .address = pc};
    return {-1, FrameKind::compiled, blob.tier, reinterpret_cast<uintptr_t>(code_cache_.method_of(blob))};
}

// AsyncGetCallTrace does not tell how a frame ran, but the code that the innermost ones share does.
void JavaStacks::mark_how_it_ran(const Blob& blob, Frames frames) const {
    if (frames.empty()) return;
    if (blob.kind == Blob::Kind::interpreter) frames[0].kind = FrameKind::interpreted;
    if (blob.kind != Blob::Kind::method) return;
    const auto method = reinterpret_cast<uintptr_t>(code_cache_.method_of(blob));
    const auto owner = std::ranges::find(frames, method, &RawFrame::address);
    if (owner == frames.end()) return;
    for (RawFrame& frame : std::span(frames.begin(), owner + 1)) {
        frame.kind = &frame == &*owner ? FrameKind::compiled : FrameKind::inlined;
        frame.tier = blob.tier;
    }
}

}  // namespace perfgap::jvm
