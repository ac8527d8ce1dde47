#include "jvm_agent/openj9/thread_states.h"

#include "jvm_agent/openj9/vm.h"

namespace perfgap::jvm::openj9 {

ThreadStates::ThreadStates(const Ddr& ddr) {
    Facts facts(ddr);
    flags_at_ = facts("J9VMThread", "publicFlags");
    in_native_at_ = facts("J9VMThread", "inNative");
    has_access_ = facts.constant("J9_PUBLIC_FLAGS_VM_ACCESS");
    wants_monitor_ =
        facts.constant("J9_PUBLIC_FLAGS_THREAD_BLOCKED") | facts.constant("J9_PUBLIC_FLAGS_THREAD_WAITING");
    known_ = facts.complete();
}

// A thread keeps its access in a native method, until someone else wants it.
bool ThreadStates::is_at_rest(uintptr_t thread) const {
    return (word(thread + flags_at_) & has_access_) == 0 || word(thread + in_native_at_) != 0;
}

bool ThreadStates::wants_monitor(uintptr_t thread) const { return (word(thread + flags_at_) & wants_monitor_) != 0; }

}  // namespace perfgap::jvm::openj9
