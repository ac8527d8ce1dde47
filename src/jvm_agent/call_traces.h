#pragma once

#include <jni.h>

#include "jvm_agent/hotspot/code_cache.h"
#include "sampler/stacks/unwind.h"

namespace perfgap::jvm {

// Java frames from AsyncGetCallTrace, for a JVM whose frames the agent cannot read itself. Each function returns how
// many frames it wrote, and is safe in a signal handler.
class CallTraces {
public:
    // `library` is a handle from dlopen.
    CallTraces(void* library, const CodeCache& code_cache);

    bool exist() const { return get_call_trace_ != nullptr; }

    size_t from_context(JNIEnv* jni, const ucontext_t& context, std::span<sampler::RawFrame> out) const;
    // `interrupted` says that the frame's pc is not a return address.
    size_t from_frame(JNIEnv* jni, sampler::Registers frame, bool interrupted, std::span<sampler::RawFrame> out) const;

private:
    struct CallTrace;

    void mark_how_it_ran(const Blob& blob, std::span<sampler::RawFrame> frames) const;

    void (*get_call_trace_)(CallTrace*, jint, const void*);
    const CodeCache& code_cache_;
};

}  // namespace perfgap::jvm
