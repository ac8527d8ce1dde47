#pragma once

#include "jvm_agent/openj9/ddr.h"

namespace perfgap::jvm::openj9 {

// What a J9VMThread is doing. Safe in a signal handler.
class ThreadStates {
public:
    explicit ThreadStates(const Ddr& ddr);
    bool are_known() const { return known_; }

    // It has left Java in a way that lets a collector read its stack.
    bool is_at_rest(uintptr_t thread) const;
    // To enter it, or in Object.wait.
    bool wants_monitor(uintptr_t thread) const;

private:
    uintptr_t flags_at_, in_native_at_, has_access_, wants_monitor_;
    bool known_;
};

}  // namespace perfgap::jvm::openj9
