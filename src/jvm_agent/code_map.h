#pragma once

#include <jni.h>

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "recording/writer.h"

namespace perfgap::jvm {

// Collects the JVM's events about generated code, from any thread, until they are written.
class CodeMap {
public:
    void add_method(uintptr_t address, uint32_t size, jmethodID method, uint8_t tier);
    void add_stub(uintptr_t address, uint32_t size, std::string_view name);
    void remove(uintptr_t address);

    // These are for the thread that writes.
    void clear();
    void report(recording::Writer& writer, const std::function<std::string(jmethodID)>& name_of);
    std::string_view stub_at(uintptr_t pc) const;

private:
    struct Event {
        recording::Code code;
        jmethodID method = nullptr;
        std::string stub_name;
    };

    void add(Event event);

    std::mutex mutex_;
    std::vector<Event> pending_;
    uint64_t dropped_ = 0;
    std::map<uintptr_t, std::pair<uint32_t, std::string>> stubs_;  // size and name by address
};

}  // namespace perfgap::jvm
