#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "sampler/output/sample_buffers.h"

namespace perfgap::jvm {

// The JDK parks a thread to sleep, to read a socket and to get a lock alike, so the kind of a wait is in its stack.
// For the thread that writes.
class WaitKinds {
public:
    // `name_of` gives a frame's method as `package.Class.method`.
    explicit WaitKinds(std::function<std::string(const sampler::RawFrame&)> name_of) : name_of_(std::move(name_of)) {}

    // Empty for a wait for the JVM's own work, such as a collection.
    std::optional<sampler::WaitKind> of(const sampler::RawSample& wait, std::span<const sampler::RawFrame> frames);

private:
    enum class Sign : uint8_t { none, foreign, sleep, park, timed_park, synchronizer, object_wait, lock, io };

    static Sign sign_of(std::string_view method);
    Sign sign_of(const sampler::RawFrame& frame);

    std::function<std::string(const sampler::RawFrame&)> name_of_;
    std::unordered_map<uintptr_t, Sign> signs_;
};

}  // namespace perfgap::jvm
