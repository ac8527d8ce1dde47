#include "sampler/host/signals.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "sampler/host/imports.h"

namespace perfgap::sampler {
namespace {

using Action = struct sigaction;

// Signal handlers read and change it on any thread, so it has no lock, and each change goes to a fresh place.
class SharedAction {
public:
    Action get() const { return versions_[present_]; }
    Action exchange(const Action& action) {
        const size_t place = ++changes_ % versions_.size();
        versions_[place] = action;
        return versions_[present_.exchange(place)];
    }

private:
    std::array<Action, 16> versions_{};
    std::atomic<size_t> present_ = 0, changes_ = 0;
};

struct Interception {
    std::atomic<SignalHandler> handler = nullptr;
    sigset_t blocked_meanwhile{};
    SharedAction programs;
};

std::array<Interception, 32> interceptions;
// The child of a vfork shares this memory, but has handlers of its own.
std::atomic<pid_t> intercepting_process = 0;

bool is_intercepted(int signal) {
    return static_cast<size_t>(signal) < interceptions.size() && interceptions[signal].handler != nullptr;
}
bool is_fault(int signal) { return signal == SIGSEGV || signal == SIGBUS; }
bool has_handler(const Action& action) { return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN; }

void install_in_front(int signal) {
    const Interception& interception = interceptions[signal];
    const Action programs = interception.programs.get();
    Action own{};
    own.sa_sigaction = interception.handler;
    own.sa_mask = interception.blocked_meanwhile;
    own.sa_flags = SA_SIGINFO | (has_handler(programs) ? programs.sa_flags & SA_RESTART : SA_RESTART);
    own.sa_flags |= is_fault(signal) ? programs.sa_flags & (SA_ONSTACK | SA_NODEFER) : SA_ONSTACK;
    if (is_fault(signal)) sigorset(&own.sa_mask, &own.sa_mask, &programs.sa_mask);
    sigaction(signal, &own, nullptr);
}

int programs_sigaction(int signal, const Action* action, Action* earlier) {
    if (!is_intercepted(signal)) return sigaction(signal, action, earlier);
    Interception& interception = interceptions[signal];
    Action before{};
    if (action != nullptr && getpid() == intercepting_process) {
        before = interception.programs.exchange(*action);
        install_in_front(signal);
    } else {
        if (sigaction(signal, action, &before) != 0) return -1;
        if (before.sa_sigaction == interception.handler) before = interception.programs.get();
    }
    if (earlier != nullptr) *earlier = before;
    return 0;
}

// The C library's older functions call its sigaction directly.
sighandler_t set_handler(int signal, sighandler_t handler, int flags) {
    Action action{}, before{};
    action.sa_handler = handler;
    action.sa_flags = flags;
    return programs_sigaction(signal, &action, &before) == 0 ? before.sa_handler : SIG_ERR;
}

sighandler_t programs_signal(int number, sighandler_t handler) {
    return is_intercepted(number) ? set_handler(number, handler, SA_RESTART) : signal(number, handler);
}

sighandler_t programs_sysv_signal(int signal, sighandler_t handler) {
    return set_handler(signal, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER));
}

int programs_sigignore(int signal) { return set_handler(signal, SIG_IGN, 0) == SIG_ERR ? -1 : 0; }

sighandler_t programs_sigset(int signal, sighandler_t handler) {
    sigset_t only{}, blocked{};
    Action before{};
    if (sigaddset(&only, signal) != 0 || programs_sigaction(signal, nullptr, &before) != 0) return SIG_ERR;
    if (handler != SIG_HOLD && set_handler(signal, handler, 0) == SIG_ERR) return SIG_ERR;
    pthread_sigmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &only, &blocked);
    return sigismember(&blocked, signal) == 1 ? SIG_HOLD : before.sa_handler;
}

void take_default_action(int signal) {
    if (signal == SIGURG) return;
    const Action by_default{};
    sigaction(signal, &by_default, nullptr);
    raise(signal);
}

}  // namespace

// Unlike sigfillset, it includes the C library's own, such as that which cancels a thread.
sigset_t asynchronous_signals() {
    sigset_t signals;
    std::memset(&signals, 0xff, sizeof signals);
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS}) sigdelset(&signals, signal);
    return signals;
}

void intercept_signal(int signal, SignalHandler handler, const sigset_t& blocked_meanwhile) {
    if (intercepting_process.exchange(getpid()) == 0) {
        interpose({{"sigaction", programs_sigaction},
                   {"__sigaction", programs_sigaction},
                   {"signal", programs_signal},
                   {"bsd_signal", programs_signal},
                   {"ssignal", programs_signal},
                   {"sysv_signal", programs_sysv_signal},
                   {"__sysv_signal", programs_sysv_signal},
                   {"sigignore", programs_sigignore},
                   {"sigset", programs_sigset}});
    }
    if (is_intercepted(signal)) return restore_interception(signal);  // as in a child that was forked
    Interception& interception = interceptions[signal];
    Action present{};
    sigaction(signal, nullptr, &present);
    interception.programs.exchange(present);
    interception.blocked_meanwhile = blocked_meanwhile;
    interception.handler = handler;
    install_in_front(signal);
}

void restore_interception(int signal) {
    Interception& interception = interceptions[signal];
    Action present{};
    if (!is_intercepted(signal) || sigaction(signal, nullptr, &present) != 0) return;
    if (present.sa_sigaction == interception.handler) return;
    interception.programs.exchange(present);
    install_in_front(signal);
}

void pass_on(int signal, siginfo_t* info, void* context) {
    Interception& interception = interceptions[signal];
    auto& interrupted = *static_cast<ucontext_t*>(context);
    // A handler that came by its own system call has seen the agent's, and may hand the signal back. The kernel makes
    // no use of this field.
    auto* const mark = reinterpret_cast<ucontext_t*>(&interception);
    if (interrupted.uc_link == mark) return;

    const Action programs = interception.programs.get();
    const bool is_from_instruction = info->si_code > 0;  // which cannot be ignored
    if (!has_handler(programs)) {
        if (programs.sa_handler == SIG_DFL || is_from_instruction) take_default_action(signal);
        return;
    }
    if ((programs.sa_flags & SA_RESETHAND) != 0) set_handler(signal, SIG_DFL, 0);
    if (!is_fault(signal)) {
        sigset_t blocked;
        sigorset(&blocked, &interrupted.uc_sigmask, &programs.sa_mask);
        if ((programs.sa_flags & SA_NODEFER) == 0) sigaddset(&blocked, signal);
        pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    }
    ucontext_t* const link = std::exchange(interrupted.uc_link, mark);
    programs.sa_sigaction(signal, info, context);  // the kernel too gives every handler all three
    interrupted.uc_link = link;
}

}  // namespace perfgap::sampler
