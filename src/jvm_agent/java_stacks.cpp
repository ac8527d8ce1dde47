#include "jvm_agent/java_stacks.h"

#include "jvm_agent/hotspot/callers.h"
#include "sampler/host/signals.h"

namespace perfgap::jvm {

using sampler::FrameKind;
using sampler::RawFrame;
using sampler::Registers;

namespace {

// For what may fault on a wrong guess.
template <typename Function>
auto guarded(const Function& function) {
    decltype(function()) result{};
    sampler::run_guarded([&] { result = function(); });
    return result;
}

std::span<RawFrame> room_for_java(std::span<RawFrame> out) { return out.first(sampler::max_managed_frames + 1); }

}  // namespace

JavaStacks::JavaStacks(void* library, const CodeCache& code_cache, const FrameReader& reader)
    : code_cache_(code_cache), reader_(reader), call_traces_(library, code_cache) {}

bool JavaStacks::reads_frames() const {
    return reader_.knows_this_jvm() && sampler::faults_are_guarded() && !has_given_up_;
}

std::string_view JavaStacks::shortcoming() const {
    if (!sampler::faults_are_guarded())
        return "under -Xcheck:jni its stacks come from AsyncGetCallTrace, which loses callers, most of all a virtual "
               "thread's";
    if (!reads_frames())
        return "perfgap cannot read this JVM's frames, so its stacks come from AsyncGetCallTrace, which loses callers, "
               "most of all a virtual thread's";
    if (reader_.virtual_threads().are_unreadable())
        return "the stacks of virtual threads lack the callers that this JVM has moved to the heap";
    return {};
}

// A reader that knows the JVM loses about one stack in a hundred, and the lead soon outweighs any bad spell.
void JavaStacks::count_reading(bool whole) const {
    constexpr int64_t most_excess_losses = 200;
    const int64_t lead = lead_of_whole_readings_.fetch_add(whole ? 1 : -1, std::memory_order_relaxed);
    if (lead < -most_excess_losses && call_traces_.exist()) has_given_up_ = true;
}

// AsyncGetCallTrace ends without a word where the rest of a virtual thread's frames lie on the heap.
size_t JavaStacks::mark_lost_callers(const Signal& signal, Frames frames, size_t count) const {
    const bool may_lack_callers = count > 0 && count < frames.size() && guarded([&] {
                                      return reader_.virtual_threads().is_mounted_on(signal.thread.hotspot);
                                  });
    if (may_lack_callers) frames[count++] = {unknown_java_frames, FrameKind::java};
    return count;
}

sampler::Walk JavaStacks::walk(JavaThread thread, const ucontext_t& context, sampler::StackBounds stack,
                               Frames out) const {
    Registers registers = sampler::registers_of(context);
    size_t count = code_cache_.walk_native_frames(registers, stack, out);
    const Signal signal{thread, context, stack, count == 0};
    const uintptr_t generated_pc = signal.in_generated_code ? registers.pc : 0;
    if (const size_t java = thread.jni != nullptr ? walk_java(signal, registers, out.subspan(count)) : 0) {
        count_reading(true);
        return {count + java, generated_pc};
    }
    // A return address may be wrong, and only the leaf's method is sure to be loaded.
    const Blob blob = code_cache_.find(registers.pc);
    if (signal.in_generated_code || blob.kind == Blob::Kind::stub) out[count++] = frame_of(blob, registers.pc);
    const bool has_left_java = thread.jni != nullptr && reads_frames() && reader_.has_anchor(thread.hotspot);
    if (registers.pc != 0 || has_left_java) {
        out[count++] = {unknown_java_frames, FrameKind::java};
        if (thread.jni != nullptr) count_reading(false);
    }
    return {count, generated_pc};
}

// Generated code fills in the anchor before it has made the call that the anchor describes.
size_t JavaStacks::walk_java(const Signal& signal, Registers registers, Frames out) const {
    if (!signal.in_generated_code) {
        const size_t count = walk_from_anchor(signal, out);
        return count > 0 || registers.pc == 0 ? count : walk_generated(signal, registers, out);
    }
    if (const size_t count = walk_generated(signal, registers, out)) return count;
    const Blob blob = code_cache_.find(registers.pc);
    const size_t own = blob.kind == Blob::Kind::stub ? 1 : 0;
    out[0] = frame_of(blob, registers.pc);
    const size_t count = walk_from_anchor(signal, out.subspan(own));
    return count > 0 ? own + count : 0;
}

size_t JavaStacks::walk_generated(const Signal& signal, Registers registers, Frames out) const {
    const Blob blob = code_cache_.find(registers.pc);
    const bool interrupted = signal.in_generated_code, interpreted = blob.kind == Blob::Kind::interpreter;
    if (blob.kind == Blob::Kind::none) return 0;
    if (interpreted && interrupted && reads_frames()) return walk_interrupted_interpreter(signal, registers, out);
    if (interpreted || (blob.kind == Blob::Kind::method && (!interrupted || has_whole_frame(blob, registers.pc)))) {
        if (const size_t count = walk_from_frame(signal, registers, interrupted, out)) return count;
    }
    const size_t count = walk_from_caller(signal, blob, registers, out);
    if (count > 0) out[0] = frame_of(blob, registers.pc);
    return count;
}

// While the interpreter enters or leaves a method that compiled code called, the frame pointer may be that of any
// older frame. It is the current one if it agrees with the register that points into the bytecode.
size_t JavaStacks::walk_interrupted_interpreter(const Signal& signal, Registers registers, Frames out) const {
    const std::optional<int32_t> index = guarded([&] {
        const bool has_fp = signal.stack.holds_word(registers.fp);
        return has_fp ? reader_.index_in_frame(registers.fp, bytecode_register(signal.context)) : std::nullopt;
    });
    if (const size_t count = index ? walk_from_frame(signal, registers, true, out) : 0) {
        out[0].position = *index;  // the frame's own is that of its last call
        return count;
    }
    const Blob blob{.kind = Blob::Kind::interpreter};
    const size_t count = walk_from_caller(signal, blob, registers, out);
    if (count == 0) return walk_from_frame(signal, registers, true, out);
    jmethodID entered = guarded([&] { return reader_.checked_id_of(method_register(signal.context)); });
    out[0] = entered != nullptr ? RawFrame{0, FrameKind::interpreted, 0, reinterpret_cast<uintptr_t>(entered)}
                                : frame_of(blob, registers.pc);
    return count;
}

// Leaves the first frame to be filled in.
size_t JavaStacks::walk_from_caller(const Signal& signal, const Blob& blob, Registers registers, Frames out) const {
    const ucontext_t* interrupted = signal.in_generated_code ? &signal.context : nullptr;
    const Callers callers(code_cache_, blob, registers, interrupted, signal.stack);
    for (const Registers& caller : callers.found()) {
        if (const size_t count = walk_from_frame(signal, caller, false, out.subspan(1))) return 1 + count;
    }
    return 0;
}

size_t JavaStacks::walk_from_frame(const Signal& signal, Registers frame, bool interrupted, Frames out) const {
    const Frames room = room_for_java(out);
    if (!reads_frames())
        return mark_lost_callers(signal, room, call_traces_.from_frame(signal.thread.jni, frame, interrupted, room));
    const FrameReader::Request request{signal.thread.hotspot, signal.stack, room, true};
    return guarded([&] { return reader_.from_frame(request, frame, interrupted).frames; });
}

size_t JavaStacks::walk_from_anchor(const Signal& signal, Frames out) const {
    const Frames room = room_for_java(out);
    if (!reads_frames())
        return mark_lost_callers(signal, room, call_traces_.from_context(signal.thread.jni, signal.context, room));
    const FrameReader::Request request{signal.thread.hotspot, signal.stack, room, true};
    return guarded([&] { return reader_.from_anchor(request).frames; });
}

RawFrame JavaStacks::frame_of(const Blob& blob, uintptr_t pc) const {
    if (blob.kind != Blob::Kind::method) return {.kind = FrameKind::stub, .address = pc};
    return {-1, FrameKind::compiled, blob.tier, reinterpret_cast<uintptr_t>(code_cache_.method_of(blob))};
}

}  // namespace perfgap::jvm
