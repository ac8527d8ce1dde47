#pragma once

#include <csignal>

// The agent's signal handlers stay in front of the program's. What the program installs, before or afterwards, is kept
// behind them: it gets the signals that are not the agent's, and is all that the program sees when it asks.
namespace perfgap::sampler {

using SignalHandler = void (*)(int, siginfo_t*, void*);

// All but the signals by which the kernel reports on an instruction, which kill a thread that blocks them.
sigset_t asynchronous_signals();

// The handler must call `pass_on` for signals that are not its own. That of a fault runs as the program's would, with
// `blocked_meanwhile` added to its mask. Any other runs on the thread's signal stack, with only those blocked.
void intercept_signal(int signal, SignalHandler handler, const sigset_t& blocked_meanwhile);
void pass_on(int signal, siginfo_t* info, void* context);

// For a program that has replaced an intercepted signal's handler by a system call of its own.
void restore_interception(int signal);

// Changes the calling thread's mask while it lives. Safe in a signal handler.
class ScopedSignalMask {
public:
    explicit ScopedSignalMask(const sigset_t& mask) { pthread_sigmask(SIG_SETMASK, &mask, &before_); }
    ScopedSignalMask(const ScopedSignalMask&) = delete;
    ~ScopedSignalMask() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

    const sigset_t& before() const { return before_; }

private:
    sigset_t before_{};
};

// From now on a bad read within `run_guarded` ends that call and not the process.
void guard_against_faults(const sigset_t& blocked_meanwhile = {});
bool faults_are_guarded();
// In the child of a fork, whose new threads must not inherit the guards of those that have gone.
void forget_guards();

// Safe in a signal handler. After a fault it returns false, and has run no destructors.
bool run_guarded(void (*function)(const void*), const void* argument);

template <typename Function>
bool run_guarded(const Function& function) {
    return run_guarded([](const void* erased) { (*static_cast<const Function*>(erased))(); }, &function);
}

}  // namespace perfgap::sampler
