#pragma once

#include "jvm_agent/waits/thread_waits.h"
#include "jvm_agent/waits/virtual_waits.h"
#include "jvm_agent/waits/wait_kinds.h"

namespace perfgap::jvm {

// All that gives `wall` as waits.
struct JvmWaits {
    JvmWaits(JNIEnv& jni, JvmRuntime& runtime, EventStacks& stacks, const LockBlockers& blockers,
             sampler::Recorder& recorder)
        : platform(runtime, stacks, recorder),
          of_virtual(jni, runtime, blockers, platform.chances(), recorder.queue()),
          kinds([&runtime](const sampler::RawFrame& frame) {
              return runtime.describe(reinterpret_cast<jmethodID>(frame.address), -1).name;
          }) {}

    ThreadWaits platform;
    VirtualWaits of_virtual;
    WaitKinds kinds;
};

}  // namespace perfgap::jvm
