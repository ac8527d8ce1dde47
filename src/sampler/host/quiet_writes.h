#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <ctime>

namespace perfgap::sampler {

// A write past `ulimit -f`, or to a pipe that nobody reads, sends its thread a signal that ends the process. While one
// of these exists, such a write only fails. It must be the last call in the scope to set errno.
class QuietWrites {
public:
    QuietWrites() {
        sigset_t both;
        sigemptyset(&both);
        sigaddset(&both, SIGXFSZ);
        sigaddset(&both, SIGPIPE);
        pthread_sigmask(SIG_BLOCK, &both, &mask_before_);
        sigpending(&pending_before_);
        errno = 0;
    }
    QuietWrites(const QuietWrites&) = delete;
    ~QuietWrites() {
        const int cause = errno;
        if (cause == EFBIG) discard(SIGXFSZ);
        if (cause == EPIPE) discard(SIGPIPE);
        pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
        errno = cause;
    }

private:
    void discard(int signal) const {
        if (sigismember(&pending_before_, signal) == 1) return;  // it is the program's own
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, signal);
        constexpr timespec no_wait{};
        sigtimedwait(&one, nullptr, &no_wait);
    }

    sigset_t mask_before_{}, pending_before_{};
};

}  // namespace perfgap::sampler
