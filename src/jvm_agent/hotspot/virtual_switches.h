#pragma once

#include <jvmti.h>

#include <array>

namespace perfgap::jvm {

// A virtual thread waits by leaving its carrier. From JDK 21, HotSpot reports that in two events of its own.
class VirtualSwitches {
public:
    // Runs on the virtual thread, with its stack as it is during the wait.
    using Handler = void (*)(jvmtiEnv*, JNIEnv*, jthread);

    // Sets the environment's callbacks, with one for the end of a virtual thread, which follows its last unmount.
    static void set_callbacks(jvmtiEnv& jvmti, const jvmtiEventCallbacks& others, Handler on_end);

    // Does nothing on a JVM without them. They are off at first.
    void prepare(jvmtiEnv& jvmti, Handler before_unmount, Handler after_mount);
    void set_mode(jvmtiEnv& jvmti, jvmtiEventMode mode) const;

private:
    std::array<jint, 3> events_{};
};

}  // namespace perfgap::jvm
