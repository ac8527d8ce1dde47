#include "jvm_agent/thread_roles.h"

#include <array>

#include "sampler/system.h"

namespace perfgap::jvm {

using recording::ThreadRole;

std::optional<ThreadRole> role_by_name(std::string_view name) {
    using enum ThreadRole;
    static constexpr std::array<std::pair<std::string_view, ThreadRole>, 41> prefixes{{
        {"C1 Compiler", compiler},
        {"C2 Compiler", compiler},
        {"JVMCI", compiler},
        {"Sweeper thread", compiler},
        {"GC Thread#", gc},
        {"G1 Main Marker", gc},
        {"G1 Conc#", gc},
        {"G1 Refine#", gc},
        {"G1 Service", gc},
        {"ZWorker", gc},
        {"VM Thread", vm},
        {"VM Periodic", vm},
        {"Service Thread", vm},
        {"Monitor Deflati", vm},
        {"Signal Dispatch", vm},
        {"Attach Listener", vm},
        {"Notification Th", vm},
        {"AsyncLog Thread", vm},
        {"JFR ", vm},
        {"ArchiveWorker", vm},
        // From JDK 26, a long name loses its middle.
        {"C1 Comp..", compiler},
        {"C2 Comp..", compiler},
        {"G1 Refi..", gc},
        {"VM Peri..", vm},
        {"Signal ..atcher", vm},
        // OpenJ9
        {"JIT Compilation", compiler},
        {"JIT Sampler", compiler},
        {"JIT-SamplerThre", compiler},
        {"JIT IProfiler", compiler},
        {"IProfiler", compiler},
        {"JIT Diagnostic", compiler},
        {"GC Worker", gc},
        {"Dedicated GC Ma", gc},
        {"Concurrent Mark", gc},
        {"GC Alarm", gc},
        {"Finalizer main", vm},
        {"Signal Reporter", vm},
        {"Attach API ", vm},
        {"Attachment port", vm},
        {"VM Runtime Stat", vm},
        {"JVMTI event rep", profiler},
    }};
    for (const auto& [prefix, role] : prefixes) {
        if (name.starts_with(prefix)) return role;
    }
    return std::nullopt;
}

void CompilerTime::on_thread_begin() {
    const std::lock_guard lock(mutex_);
    looks_left_[sampler::current_tid()] = 2;
}

void CompilerTime::adopt_threads() {
    const std::lock_guard lock(mutex_);
    for (const pid_t tid : sampler::all_threads()) looks_left_.try_emplace(tid, 2);
}

void CompilerTime::on_thread_end() {
    const bool compiled = role_by_name(sampler::current_thread_name().data()) == ThreadRole::compiler;
    const std::lock_guard lock(mutex_);
    looks_left_.erase(sampler::current_tid());
    if (compiled) of_dead_threads_ = of_dead_threads_.value_or(0) + sampler::thread_cpu();
}

std::optional<int64_t> CompilerTime::total() {
    const std::lock_guard lock(mutex_);
    std::optional<int64_t> sum = of_dead_threads_;
    for (auto entry = looks_left_.begin(); entry != looks_left_.end();) {
        auto& [tid, looks_left] = *entry;
        const bool compiles = looks_left-- <= 0 || role_by_name(sampler::kernel_name_of(tid)) == ThreadRole::compiler;
        if (compiles) sum = sum.value_or(0) + sampler::thread_cpu(tid);
        entry = compiles || looks_left > 0 ? std::next(entry) : looks_left_.erase(entry);
    }
    return sum;
}

}  // namespace perfgap::jvm
