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
    // For `holder_for`.
    void initialise_holders(JNIEnv& jni) {
        jclass ownable = jni.FindClass("java/util/concurrent/locks/AbstractOwnableSynchronizer");
        if (ownable != nullptr) holder_field_ = jni.GetFieldID(ownable, "exclusiveOwnerThread", "Ljava/lang/Thread;");
        jni.ExceptionClear();
        ownable_ = static_cast<jclass>(jni.NewGlobalRef(ownable));
    }

    // The class of what the thread is parked for, or null.
    jclass class_for(JNIEnv& jni, jthread thread) const {
        jobject blocker = blocker_of(jni, thread);
        return blocker != nullptr ? jni.GetObjectClass(blocker) : nullptr;
    }

    // The same, if that is a lock.
    jclass lock_of(jvmtiEnv& jvmti, JNIEnv& jni, jthread thread) const {
        jclass type = class_for(jni, thread);
        if (type == nullptr) return nullptr;
        const std::string name = name_of_class(jvmti, type);
        const bool is_lock = name.starts_with("java.util.concurrent.locks.Reentrant") ||
                             name == "java.util.concurrent.locks.StampedLock";
        return is_lock ? type : nullptr;
    }

    // The thread that alone holds what this one is parked for, or null.
    jthread holder_for(JNIEnv& jni, jthread thread) const {
        jobject blocker = holder_field_ != nullptr ? blocker_of(jni, thread) : nullptr;
        return blocker != nullptr && jni.IsInstanceOf(blocker, ownable_) ? jni.GetObjectField(blocker, holder_field_)
                                                                         : nullptr;
    }

private:
    jobject blocker_of(JNIEnv& jni, jthread thread) const {
        return field_ == nullptr || thread == nullptr || jni.ExceptionCheck() ? nullptr
                                                                              : jni.GetObjectField(thread, field_);
    }

    jfieldID field_ = nullptr, holder_field_ = nullptr;
    jclass ownable_ = nullptr;
};

}  // namespace perfgap::jvm
