#include "jvm_agent/call_traces.h"

#include <dlfcn.h>

#include <algorithm>

#include "jvm_agent/hotspot/frame_reader.h"
#include "sampler/host/signals.h"

namespace perfgap::jvm {

using sampler::FrameKind;
using sampler::RawFrame;

// The JVM's frames are {jint bci; jmethodID method}, which RawFrame matches, so it writes them in place.
struct CallTraces::CallTrace {
    JNIEnv* jni;
    jint count;
    RawFrame* frames;
};
static_assert(sizeof(RawFrame) == 16 && offsetof(RawFrame, position) == 0 && offsetof(RawFrame, address) == 8);

CallTraces::CallTraces(void* library, const CodeCache& code_cache)
    : get_call_trace_(reinterpret_cast<decltype(get_call_trace_)>(dlsym(library, "AsyncGetCallTrace"))),
      code_cache_(code_cache) {}

size_t CallTraces::from_context(JNIEnv* jni, const ucontext_t& context, std::span<RawFrame> out) const {
    if (!exist()) return 0;
    CallTrace call{jni, 0, out.data()};
    if (!sampler::run_guarded([&] { get_call_trace_(&call, static_cast<jint>(out.size()), &context); })) return 0;
    const size_t count = std::max(call.count, 0);
    for (RawFrame& frame : out.first(count)) frame = {frame.position, FrameKind::java, 0, frame.address};
    if (count == out.size()) out.back() = {truncated_frames, FrameKind::java};
    return count;
}

size_t CallTraces::from_frame(JNIEnv* jni, sampler::Registers frame, bool interrupted, std::span<RawFrame> out) const {
    const Blob blob = code_cache_.find(frame.pc);
    if (blob.kind == Blob::Kind::stub) return 0;
    // Within the call instruction, so that the JVM picks the inlined method that made the call.
    if (!interrupted && blob.kind == Blob::Kind::method) --frame.pc;
    ucontext_t context;
    context.uc_mcontext = {};
    sampler::set_registers(context, frame);
    const size_t count = from_context(jni, context, out);
    if (count > 0) mark_how_it_ran(blob, out.first(count));
    return count;
}

// AsyncGetCallTrace does not tell how a frame ran, but the code that the innermost ones share does.
void CallTraces::mark_how_it_ran(const Blob& blob, std::span<RawFrame> frames) const {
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
