#pragma once

#include <memory>

#include "jvm_agent/openj9/counters.h"
#include "jvm_agent/openj9/heap_sampler.h"
#include "jvm_agent/openj9/memory.h"
#include "jvm_agent/openj9/pauses.h"
#include "jvm_agent/openj9/settings.h"
#include "jvm_agent/openj9/stacks.h"
#include "jvm_agent/openj9/thread_states.h"

namespace perfgap::jvm {

// All that the agent knows of OpenJ9 beyond JVMTI.
struct OpenJ9 {
    // Null on another JVM. `library` holds the JVM's invocation interface.
    static std::unique_ptr<OpenJ9> find(jvmtiEnv& jvmti, const sampler::LoadedLibrary& library, bool late);

    OpenJ9(const openj9::Ddr& ddr, jvmtiEnv& jvmti, bool late);

    // False if this JVM does not describe all the structures that the agent reads.
    bool is_known() const;

    // A handle of the library with the JVM_ functions that the JDK calls.
    static void* jdk_interface();
    // The library that starts its threads.
    static std::optional<sampler::LoadedLibrary> thread_library(void* vm_library);
    // An address in the library that takes all its memory from the system, or 0.
    static uintptr_t address_in_port_library(void* vm_library);

    const openj9::Vm vm;
    const openj9::MethodNames methods;
    openj9::CompiledCode code;
    openj9::Stacks stacks;
    openj9::HeapSampler heap_sampler;
    const openj9::Pauses pauses;
    const openj9::Settings settings;
    openj9::Counters counters;
    openj9::Memory memory;
    const openj9::ThreadStates threads;
};

}  // namespace perfgap::jvm
