// The part of signals.h that keeps the agent's bad reads from the program.

#include <pthread.h>

#include <array>
#include <atomic>
#include <csetjmp>

#include "sampler/host/signals.h"

namespace perfgap::sampler {
namespace {

// A thread has one while it is within a guard. The C library's storage for threads will not do in a signal handler: a
// variable's first use may allocate, and reading a key erases it if the thread is just setting it.
struct GuardedThread {
    std::atomic<pthread_t> thread{};
    std::atomic<sigjmp_buf*> innermost = nullptr;
};

constexpr unsigned bucket_bits = 8;
alignas(64) std::array<std::array<GuardedThread, 8>, 1 << bucket_bits> guarded_threads;
std::atomic<bool> guards_faults = false;

auto& bucket_of(pthread_t thread) { return guarded_threads[thread * 0x9e3779b97f4a7c15 >> (64 - bucket_bits)]; }

GuardedThread* find_guarded(pthread_t thread) {
    for (GuardedThread& entry : bucket_of(thread)) {
        if (entry.thread.load(std::memory_order_relaxed) == thread) return &entry;
    }
    return nullptr;
}

GuardedThread* add_guarded(pthread_t thread) {
    for (GuardedThread& entry : bucket_of(thread)) {
        if (pthread_t none{}; entry.thread.compare_exchange_strong(none, thread)) return &entry;
    }
    return nullptr;
}

void on_fault(int signal, siginfo_t* info, void* context) {
    const GuardedThread* guarded = info->si_code > 0 ? find_guarded(pthread_self()) : nullptr;
    sigjmp_buf* guard = guarded != nullptr ? guarded->innermost.load() : nullptr;
    if (guard == nullptr) return pass_on(signal, info, context);
    pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
    siglongjmp(*guard, 1);
}

[[gnu::noinline]] bool run_within(GuardedThread& guarded, void (*guarded_function)(const void*), const void* argument) {
    sigjmp_buf guard;
    if (sigsetjmp(guard, 0) != 0) return false;
    guarded.innermost.store(&guard, std::memory_order_release);
    guarded_function(argument);
    return true;
}

}  // namespace

void guard_against_faults(const sigset_t& blocked_meanwhile) {
    for (const int signal : {SIGSEGV, SIGBUS}) intercept_signal(signal, on_fault, blocked_meanwhile);
    guards_faults = true;
}

bool faults_are_guarded() { return guards_faults; }

void forget_guards() {
    for (auto& bucket : guarded_threads) {
        for (GuardedThread& entry : bucket) {
            if (entry.thread == pthread_t{}) continue;
            entry.innermost = nullptr;
            entry.thread = {};
        }
    }
}

bool run_guarded(void (*function)(const void*), const void* argument) {
    const pthread_t thread = pthread_self();
    GuardedThread* const nested = find_guarded(thread);
    GuardedThread* const guarded = nested != nullptr ? nested : add_guarded(thread);
    if (guarded == nullptr) return false;
    sigjmp_buf* const outer = guarded->innermost.load(std::memory_order_relaxed);
    const bool finished = run_within(*guarded, function, argument);
    guarded->innermost.store(outer, std::memory_order_release);
    if (nested == nullptr) guarded->thread.store({}, std::memory_order_release);
    return finished;
}

}  // namespace perfgap::sampler
