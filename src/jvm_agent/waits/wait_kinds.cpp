#include "jvm_agent/waits/wait_kinds.h"

#include "jvm_agent/waits/thread_waits.h"

namespace perfgap::jvm {

using sampler::WaitKind;

WaitKinds::Sign WaitKinds::sign_of(std::string_view method) {
    using enum Sign;
    static constexpr auto prefixes = std::to_array<std::pair<std::string_view, Sign>>({
        {"java.lang.Thread.sleep", sleep},
        {"java.lang.VirtualThread.sleep", sleep},
        {"java.lang.Object.wait", object_wait},
        {"java.lang.ProcessImpl.waitFor", io},
        {"java.util.concurrent.locks.LockSupport.parkNanos", timed_park},
        {"java.util.concurrent.locks.Reentrant", lock},
        {"java.util.concurrent.locks.StampedLock", lock},
        {"jdk.internal.misc.Unsafe.park", park},
        {"sun.nio.ch.Poller.poll", io},
        // These park on behalf of their callers.
        {"java.lang.System$", none},
        {"java.lang.VirtualThread.", none},
        {"java.util.concurrent.ForkJoinPool.compensatedBlock", none},
        {"java.util.concurrent.ForkJoinPool.managedBlock", none},
        {"java.util.concurrent.ForkJoinPool.unmanagedBlock", none},
        {"java.util.concurrent.TimeUnit.timedWait", none},
        {"java.util.concurrent.locks.LockSupport", none},
        {"jdk.internal.misc.", none},
        {"jdk.internal.vm.", none},
        {"java.util.concurrent.", synchronizer},
    });
    for (const auto& [prefix, sign] : prefixes) {
        if (method.starts_with(prefix)) return sign;
    }
    return foreign;
}

WaitKinds::Sign WaitKinds::sign_of(const sampler::RawFrame& frame) {
    constexpr size_t most_remembered = 10'000;
    if (signs_.size() >= most_remembered) signs_.clear();
    const auto [entry, is_new] = signs_.try_emplace(frame.address);
    if (is_new) entry->second = sign_of(name_of_(frame));
    return entry->second;
}

std::optional<WaitKind> WaitKinds::of(const sampler::RawSample& wait, std::span<const sampler::RawFrame> frames) {
    WaitKind told = wait.wait_kind;
    const bool has_class = wait.type_size > 0;
    if (told == WaitKind::io || told == WaitKind::sleep || (told == WaitKind::lock && has_class)) return told;
    bool is_timed = false, has_object = has_class;  // on OpenJ9 only the stack tells of that
    for (const sampler::RawFrame& frame : frames) {
        const Sign sign = sign_of(frame);
        if (sign == Sign::sleep) return WaitKind::sleep;
        if (sign == Sign::park)
            told = WaitKind::queue;  // one that began while the recording was paused is not announced
        if (told == within_jvm || sign == Sign::foreign) break;
        if (sign == Sign::object_wait) told = WaitKind::queue;
        if (sign == Sign::lock) return WaitKind::lock;
        if (sign == Sign::io) return WaitKind::io;
        is_timed = is_timed || sign == Sign::timed_park;
        has_object = has_object || sign == Sign::synchronizer;
    }
    if (told == within_jvm) return std::nullopt;
    // It parked for nothing in particular, and nobody woke it.
    const bool has_slept = is_timed && !has_object && wait.wake_key == 0 && wait.fact == sampler::WallFact::wait;
    return has_slept ? WaitKind::sleep : told;
}

}  // namespace perfgap::jvm
