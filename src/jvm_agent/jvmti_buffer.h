#pragma once

#include <jvmti.h>

namespace perfgap::jvm {

// Owns memory that a JVMTI function returns.
template <typename Item>
class JvmtiBuffer {
public:
    explicit JvmtiBuffer(jvmtiEnv& jvmti, Item* items = nullptr) : jvmti_(jvmti), items_(items) {}
    JvmtiBuffer(const JvmtiBuffer&) = delete;
    ~JvmtiBuffer() { jvmti_.Deallocate(reinterpret_cast<unsigned char*>(items_)); }

    Item** out() { return &items_; }
    Item* get() const { return items_; }

private:
    jvmtiEnv& jvmti_;
    Item* items_;
};

}  // namespace perfgap::jvm
