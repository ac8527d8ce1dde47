#pragma once

#include <jvmti.h>

#include "sampler/stacks/loaded_library.h"

// Tells the ProcessFacts where a JVM takes its code from. It uses no JVMTI event for that: those for classes cost time
// or turn class archives off.
namespace perfgap::jvm {

// The JVM itself, and the paths that it was started with.
void note_configured_code(jvmtiEnv& jvmti, const sampler::LoadedLibrary& jvm);

// From now on, the source of each class that a class loader defines, and the program's own native libraries.
void follow_code_sources();

// From now on, calls `handler` for each class that a class loader or a lookup defines, with the size of its file.
// Null for no more.
using DefinitionHandler = void (*)(JNIEnv& jni, jclass defined, uint64_t file_bytes);
void report_definitions(DefinitionHandler handler);

// A jar may give only resources, or classes that come from a class archive.
void note_open_jars();

}  // namespace perfgap::jvm
