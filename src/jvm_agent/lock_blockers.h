#pragma once

#include <jvmti.h>

#include "jvm_agent/methods.h"

namespace perfgap::jvm {

// A thread that parks names what it waits for. That may be a condition, a queue or a future, which is idleness and no
// contention.
class LockBlockers {
public:
    // Once the JVM has initialised.
    void initialise(JNIEnv& jni) {
        field_ = jni.GetFieldID(jni.FindClass("java/lang/Thread"), "parkBlocker", "Ljava/lang/Object;");
        jni.ExceptionClear();
    }

    // The class of the lock that the thread is parked for, or null.
    jclass lock_of(jvmtiEnv& jvmti, JNIEnv& jni, jthread thread) const {
        if (field_ == nullptr || thread == nullptr || jni.ExceptionCheck()) return nullptr;
        jobject blocker = jni.GetObjectField(thread, field_);
        if (blocker == nullptr) return nullptr;
        jclass type = jni.GetObjectClass(blocker);
        const std::string name = name_of_class(jvmti, type);
        const bool is_lock = name.starts_with("java.util.concurrent.locks.Reentrant") ||
                             name == "java.util.concurrent.locks.StampedLock";
        return is_lock ? type : nullptr;
    }

private:
    jfieldID field_ = nullptr;
};

}  // namespace perfgap::jvm
