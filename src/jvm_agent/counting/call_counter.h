#pragma once

#include <jvmti.h>

#include "sampler/call_counts.h"

// Counts calls by rewriting classes, through a JVMTI environment that only a launch that counts has.
namespace perfgap::jvm {

// Those of the names that could be of Java methods, or null if there is none. Once in a process.
sampler::CallCounts* prepare_counting(const std::vector<std::string>& names);

// When the JVM is initialised, before the program. It does nothing unless counting was prepared.
void begin_counting(JNIEnv& jni, int jdk_release);

}  // namespace perfgap::jvm
