#pragma once

#include <jni.h>

#include <string_view>

// A JVM that finds the agent in JAVA_TOOL_OPTIONS says so on standard error, and refuses to start if it is to write a
// class archive. So where the `java` launcher makes the JVM, the agent's entry is out of the variable while the JVM
// reads that, and is passed as a plain option. A JVM that writes an archive gets the agent once it has started.
namespace perfgap::jvm {

struct LateStart {
    void (*before_jvm)(const void* address_in_jvm, std::string_view agent_argument);
    void (*after_jvm)(JavaVM& vm, std::string_view agent_argument);
};

// Before the launcher's `main`.
void hook_launcher(LateStart for_archive_writers);

// Once the JVM has read its options, so that the programs that it starts are recorded too.
void restore_option_variables();

}  // namespace perfgap::jvm
