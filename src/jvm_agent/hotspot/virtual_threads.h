#pragma once

#include <jni.h>

#include <atomic>

#include "jvm_agent/hotspot/flags.h"

namespace perfgap::jvm {

// A virtual thread that resumes gets only its innermost frames back on the stack. The others stay in a chain of chunks
// on the heap until it returns to them. The const functions are safe in a signal handler, if guarded against faults.
class VirtualThreads {
public:
    explicit VirtualThreads(const VmStructs& structs);

    // The fields are looked up once a virtual thread has been seen. Any sooner would initialise the scheduler's class
    // before the program has set its properties.
    bool need_learning() const { return needed_ && !tried_; }
    void learn(JNIEnv* attached);
    bool are_unreadable() const { return tried_ && !known_; }

    // `thread` is a `JavaThread*`.
    bool is_mounted_on(uintptr_t thread) const { return mounted_on(thread) != 0; }
    // 0 if there is none, or the fields are not known yet.
    uintptr_t first_chunk(uintptr_t thread) const;

    struct Chunk {
        uintptr_t sp = 0, bottom = 0;  // equal if it is empty
        uintptr_t next = 0;
    };
    Chunk read(uintptr_t chunk) const;

private:
    uintptr_t mounted_on(uintptr_t thread) const;
    uintptr_t follow(uintptr_t field) const;
    uintptr_t follow_wide(uintptr_t field) const;

    struct Offsets {
        uintptr_t mounted, carrier, class_of_mirror, instance_size;
        uintptr_t continuation, tail, parent, sp, bottom, frames;
    } at_{};
    const VmStructs& structs_;
    bool exist_;
    bool narrow_ = false, coloured_ = false;
    uintptr_t narrow_base_ = 0;
    int narrow_shift_ = 0;
    mutable std::atomic<bool> needed_ = false;
    bool tried_ = false;
    std::atomic<bool> known_ = false;  // publishes what `learn` sets
};

}  // namespace perfgap::jvm
