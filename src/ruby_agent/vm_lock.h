#pragma once

#include "ruby_agent/vm.h"

// Reports who takes and gives up the VM lock of the main Ractor, and who wakes whom.
namespace perfgap::ruby {

// These run while Ruby holds locks of its own, so they may neither call methods nor make objects.
class VmLockListener {
public:
    // On that thread, before another can take the lock. Ruby 3.3 may then keep it after all, and does not say so.
    // False if the thread has ended.
    virtual bool on_release(VmThread thread) = 0;
    // It now waits only for the lock. On any thread, and perhaps more than once.
    virtual void on_ready(VmThread thread) = 0;
    // On that thread.
    virtual void on_acquire(VmThread thread) = 0;
    // The holder of the lock may be about to end a thread's wait. `thread` may be any word.
    virtual void on_wake(VmThread thread) = 0;
    // The holder of the lock is making a thread.
    virtual void on_creation(VmThread thread) = 0;

protected:
    ~VmLockListener() = default;
};

// The caller holds the lock. Null ends the reports.
void listen_to_vm_lock(VmLockListener* listener);

// False while nobody listens. Safe in a signal handler.
bool is_known_holder();

}  // namespace perfgap::ruby
