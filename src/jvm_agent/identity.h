#pragma once

#include <jvmti.h>

#include "jvm_agent/hotspot/flags.h"
#include "recording/writer.h"

namespace perfgap::jvm {

// Which JVM this is, how it is set up and what it runs; nothing of its arguments, properties or environment.
struct Identity {
    std::string program, runtime, version, collector;
    int processors = 0;
    Flags flags;
};

// Empty if there is none.
std::string system_property(jvmtiEnv& jvmti, const char* name);
// The entries of one with colons between them.
std::vector<std::string> paths_in_property(jvmtiEnv& jvmti, const char* name);

// For a thread of the JVM, once that has initialised.
Identity read_identity(jvmtiEnv& jvmti, void* library, const VmStructs& structs);

void write_identity(const Identity& identity, recording::Writer& writer);

}  // namespace perfgap::jvm
