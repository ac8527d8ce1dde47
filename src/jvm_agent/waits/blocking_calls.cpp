#include "jvm_agent/waits/blocking_calls.h"

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstdio>

#include "sampler/host/imports.h"

namespace perfgap::jvm {
namespace {

using Call = ThreadWaits::Call;

std::atomic<ThreadWaits*> told_of_calls = nullptr;

// These are inlined, so that the return address is the wrapper's, and the wrapper is the caller in CPU samples.
template <typename Function, typename... Arguments>
[[gnu::always_inline]] inline auto timed(Call call, Function* function, Arguments... arguments) {
    ThreadWaits* waits = told_of_calls.load(std::memory_order_acquire);
    Waiter* waiter = waits != nullptr ? waits->before_call(call, __builtin_return_address(0)) : nullptr;
    if (waiter == nullptr) return function(arguments...);
    const auto result = function(arguments...);
    const int error = errno;
    waits->after_call(*waiter, call);
    errno = error;
    return result;
}

template <typename Function, typename... Arguments>
[[gnu::always_inline]] inline int timed_on(pthread_cond_t* condition, Function* function, Arguments... arguments) {
    ThreadWaits* waits = told_of_calls.load(std::memory_order_acquire);
    Waiter* waiter = waits != nullptr ? waits->before_condition(condition, __builtin_return_address(0)) : nullptr;
    if (waiter == nullptr) return function(condition, arguments...);
    const int result = function(condition, arguments...), error = errno;
    waits->after_condition(*waiter, result == ETIMEDOUT);
    errno = error;
    return result;
}

void note_waker(const pthread_cond_t* condition) {
    ThreadWaits* waits = told_of_calls.load(std::memory_order_acquire);
    if (waits == nullptr) return;
    const int error = errno;
    waits->before_signal(condition);
    errno = error;
}

}  // namespace

// Readers know the wrappers by their prefix, so that the time of what they wrap stays the program's.
extern "C" {
JNIEXPORT ssize_t perfgap_wrapped_read(int fd, void* to, size_t size) {
    return timed(Call::transfer, read, fd, to, size);
}
JNIEXPORT ssize_t perfgap_wrapped_readv(int fd, const iovec* to, int count) {
    return timed(Call::transfer, readv, fd, to, count);
}
JNIEXPORT ssize_t perfgap_wrapped_pread(int fd, void* to, size_t size, off_t at) {
    return timed(Call::transfer, pread, fd, to, size, at);
}
JNIEXPORT ssize_t perfgap_wrapped_write(int fd, const void* from, size_t size) {
    return timed(Call::transfer, write, fd, from, size);
}
JNIEXPORT ssize_t perfgap_wrapped_writev(int fd, const iovec* from, int count) {
    return timed(Call::transfer, writev, fd, from, count);
}
JNIEXPORT ssize_t perfgap_wrapped_pwrite(int fd, const void* from, size_t size, off_t at) {
    return timed(Call::transfer, pwrite, fd, from, size, at);
}
JNIEXPORT ssize_t perfgap_wrapped_recv(int fd, void* to, size_t size, int flags) {
    return timed(Call::transfer, recv, fd, to, size, flags);
}
JNIEXPORT ssize_t perfgap_wrapped_recvfrom(int fd, void* to, size_t size, int flags, sockaddr* peer, socklen_t* room) {
    return timed(Call::transfer, recvfrom, fd, to, size, flags, peer, room);
}
JNIEXPORT ssize_t perfgap_wrapped_recvmsg(int fd, msghdr* to, int flags) {
    return timed(Call::transfer, recvmsg, fd, to, flags);
}
JNIEXPORT ssize_t perfgap_wrapped_send(int fd, const void* from, size_t size, int flags) {
    return timed(Call::transfer, send, fd, from, size, flags);
}
JNIEXPORT ssize_t perfgap_wrapped_sendto(int fd, const void* from, size_t size, int flags, const sockaddr* peer,
                                         socklen_t room) {
    return timed(Call::transfer, sendto, fd, from, size, flags, peer, room);
}
JNIEXPORT ssize_t perfgap_wrapped_sendmsg(int fd, const msghdr* from, int flags) {
    return timed(Call::transfer, sendmsg, fd, from, flags);
}
JNIEXPORT ssize_t perfgap_wrapped_sendfile(int to, int from, off_t* at, size_t size) {
    return timed(Call::transfer, sendfile, to, from, at, size);
}
JNIEXPORT int perfgap_wrapped_connect(int fd, const sockaddr* peer, socklen_t room) {
    return timed(Call::transfer, connect, fd, peer, room);
}
JNIEXPORT int perfgap_wrapped_accept(int fd, sockaddr* peer, socklen_t* room) {
    return timed(Call::transfer, accept, fd, peer, room);
}
JNIEXPORT int perfgap_wrapped_accept4(int fd, sockaddr* peer, socklen_t* room, int flags) {
    return timed(Call::transfer, accept4, fd, peer, room, flags);
}
JNIEXPORT int perfgap_wrapped_fsync(int fd) { return timed(Call::transfer, fsync, fd); }
JNIEXPORT int perfgap_wrapped_fdatasync(int fd) { return timed(Call::transfer, fdatasync, fd); }
JNIEXPORT int perfgap_wrapped_msync(void* from, size_t size, int flags) {
    return timed(Call::transfer, msync, from, size, flags);
}
JNIEXPORT int perfgap_wrapped_ftruncate(int fd, off_t size) { return timed(Call::transfer, ftruncate, fd, size); }
JNIEXPORT int perfgap_wrapped_rename(const char* from, const char* to) {
    return timed(Call::transfer, rename, from, to);
}
JNIEXPORT int perfgap_wrapped_unlink(const char* path) { return timed(Call::transfer, unlink, path); }
JNIEXPORT int perfgap_wrapped_flock(int fd, int operation) { return timed(Call::transfer, flock, fd, operation); }
JNIEXPORT int perfgap_wrapped_getaddrinfo(const char* host, const char* port, const addrinfo* hints, addrinfo** found) {
    return timed(Call::transfer, getaddrinfo, host, port, hints, found);
}
JNIEXPORT int perfgap_wrapped_poll(pollfd* fds, nfds_t count, int timeout) {
    return timeout == 0 ? poll(fds, count, timeout) : timed(Call::io, poll, fds, count, timeout);
}
JNIEXPORT int perfgap_wrapped_ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
    return timed(Call::transfer, ppoll, fds, count, timeout, mask);
}
JNIEXPORT int perfgap_wrapped_select(int count, fd_set* reads, fd_set* writes, fd_set* errors, timeval* timeout) {
    return timed(Call::transfer, select, count, reads, writes, errors, timeout);
}
JNIEXPORT int perfgap_wrapped_epoll_wait(int fd, epoll_event* events, int count, int timeout) {
    return timeout == 0 ? epoll_wait(fd, events, count, timeout)
                        : timed(Call::io, epoll_wait, fd, events, count, timeout);
}
JNIEXPORT int perfgap_wrapped_epoll_pwait(int fd, epoll_event* events, int count, int timeout, const sigset_t* mask) {
    return timeout == 0 ? epoll_pwait(fd, events, count, timeout, mask)
                        : timed(Call::io, epoll_pwait, fd, events, count, timeout, mask);
}
JNIEXPORT pid_t perfgap_wrapped_waitpid(pid_t child, int* status, int options) {
    return timed(Call::io, waitpid, child, status, options);
}
JNIEXPORT int perfgap_wrapped_waitid(idtype_t type, id_t id, siginfo_t* info, int options) {
    return timed(Call::io, waitid, type, id, info, options);
}
JNIEXPORT int perfgap_wrapped_nanosleep(const timespec* time, timespec* left) {
    return timed(Call::sleep, nanosleep, time, left);
}
JNIEXPORT int perfgap_wrapped_clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
    return timed(Call::sleep, clock_nanosleep, clock, flags, time, left);
}
JNIEXPORT int perfgap_wrapped_usleep(useconds_t time) { return timed(Call::sleep, usleep, time); }
JNIEXPORT unsigned perfgap_wrapped_sleep(unsigned time) { return timed(Call::sleep, sleep, time); }
JNIEXPORT int perfgap_wrapped_sem_wait(sem_t* semaphore) { return timed(Call::queue, sem_wait, semaphore); }
JNIEXPORT int perfgap_wrapped_sem_timedwait(sem_t* semaphore, const timespec* until) {
    return timed(Call::queue, sem_timedwait, semaphore, until);
}
JNIEXPORT int perfgap_wrapped_pthread_join(pthread_t thread, void** result) {
    return timed(Call::queue, pthread_join, thread, result);
}

// On Linux, the optional argument of these two comes in a register like any other.
JNIEXPORT int perfgap_wrapped_open(const char* path, int flags, mode_t mode) {
    return timed(Call::transfer, open, path, flags, mode);
}
JNIEXPORT int perfgap_wrapped_fcntl(int fd, int command, void* argument) {
    constexpr int lock_of_open_file = 38;  // F_OFD_SETLKW, which glibc 2.17 lacks
    const bool may_block = command == F_SETLKW || command == lock_of_open_file;
    return may_block ? timed(Call::transfer, fcntl, fd, command, argument) : fcntl(fd, command, argument);
}

JNIEXPORT int perfgap_wrapped_pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
    return timed_on(condition, pthread_cond_wait, mutex);
}
JNIEXPORT int perfgap_wrapped_pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                                     const timespec* until) {
    return timed_on(condition, pthread_cond_timedwait, mutex, until);
}
JNIEXPORT int perfgap_wrapped_pthread_cond_signal(pthread_cond_t* condition) {
    note_waker(condition);
    return pthread_cond_signal(condition);
}
JNIEXPORT int perfgap_wrapped_pthread_cond_broadcast(pthread_cond_t* condition) {
    note_waker(condition);
    return pthread_cond_broadcast(condition);
}
}

void hook_blocking_calls() {
    sampler::interpose({{"accept", perfgap_wrapped_accept},
                        {"accept4", perfgap_wrapped_accept4},
                        {"clock_nanosleep", perfgap_wrapped_clock_nanosleep},
                        {"connect", perfgap_wrapped_connect},
                        {"epoll_pwait", perfgap_wrapped_epoll_pwait},
                        {"epoll_wait", perfgap_wrapped_epoll_wait},
                        {"fcntl", perfgap_wrapped_fcntl},
                        {"fcntl64", perfgap_wrapped_fcntl},
                        {"fdatasync", perfgap_wrapped_fdatasync},
                        {"flock", perfgap_wrapped_flock},
                        {"fsync", perfgap_wrapped_fsync},
                        {"ftruncate", perfgap_wrapped_ftruncate},
                        {"ftruncate64", perfgap_wrapped_ftruncate},
                        {"getaddrinfo", perfgap_wrapped_getaddrinfo},
                        {"msync", perfgap_wrapped_msync},
                        {"nanosleep", perfgap_wrapped_nanosleep},
                        {"open", perfgap_wrapped_open},
                        {"open64", perfgap_wrapped_open},
                        {"poll", perfgap_wrapped_poll},
                        {"ppoll", perfgap_wrapped_ppoll},
                        {"pread", perfgap_wrapped_pread},
                        {"pread64", perfgap_wrapped_pread},
                        {"pthread_cond_broadcast", perfgap_wrapped_pthread_cond_broadcast},
                        {"pthread_cond_signal", perfgap_wrapped_pthread_cond_signal},
                        {"pthread_cond_timedwait", perfgap_wrapped_pthread_cond_timedwait},
                        {"pthread_cond_wait", perfgap_wrapped_pthread_cond_wait},
                        {"pthread_join", perfgap_wrapped_pthread_join},
                        {"pwrite", perfgap_wrapped_pwrite},
                        {"pwrite64", perfgap_wrapped_pwrite},
                        {"read", perfgap_wrapped_read},
                        {"readv", perfgap_wrapped_readv},
                        {"recv", perfgap_wrapped_recv},
                        {"recvfrom", perfgap_wrapped_recvfrom},
                        {"recvmsg", perfgap_wrapped_recvmsg},
                        {"rename", perfgap_wrapped_rename},
                        {"select", perfgap_wrapped_select},
                        {"sem_timedwait", perfgap_wrapped_sem_timedwait},
                        {"sem_wait", perfgap_wrapped_sem_wait},
                        {"send", perfgap_wrapped_send},
                        {"sendfile", perfgap_wrapped_sendfile},
                        {"sendfile64", perfgap_wrapped_sendfile},
                        {"sendmsg", perfgap_wrapped_sendmsg},
                        {"sendto", perfgap_wrapped_sendto},
                        {"sleep", perfgap_wrapped_sleep},
                        {"unlink", perfgap_wrapped_unlink},
                        {"usleep", perfgap_wrapped_usleep},
                        {"waitid", perfgap_wrapped_waitid},
                        {"waitpid", perfgap_wrapped_waitpid},
                        {"write", perfgap_wrapped_write},
                        {"writev", perfgap_wrapped_writev}});
}

void report_blocking_calls(ThreadWaits* waits) { told_of_calls = waits; }

}  // namespace perfgap::jvm
