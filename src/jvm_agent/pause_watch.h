#pragma once

#include "jvm_agent/jvm_runtime.h"
#include "sampler/recorder.h"

// Records the JVM's pauses in every mode, and who asked for those of System.gc.
namespace perfgap::jvm {

// Once the JVM has initialised. Where HotSpot's safepoints cannot be watched, it turns on JVMTI's events of
// collections.
void watch_pauses(JvmRuntime& runtime, jvmtiEnv& jvmti, sampler::Recorder& recorder);

// False if the JVM has none.
bool ask_for_collection_events(jvmtiEnv& jvmti);
// For those events.
void on_collection_begin();
void on_collection_end();

}  // namespace perfgap::jvm
