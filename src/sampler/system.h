#pragma once

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

// Thin wrappers of the kernel. Those defined in this header are safe in a signal handler.
namespace perfgap::sampler {

inline pid_t current_tid() { return static_cast<pid_t>(syscall(SYS_gettid)); }

// In nanoseconds; 0 if the clock's thread has gone.
inline int64_t read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

inline int64_t now() { return read_clock(CLOCK_MONOTONIC); }

// The first two advance by a whole scheduler tick whenever one finds the thread running.
enum class ThreadClock : unsigned { ticks = 0, user_ticks = 1, exact = 2 };

// The kernel's MAKE_THREAD_CPUCLOCK. Thread 0 is the caller.
constexpr clockid_t thread_clock(pid_t tid, ThreadClock which) {
    return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3 | 4 | static_cast<unsigned>(which));
}

inline int64_t thread_cpu(pid_t tid = 0) { return read_clock(thread_clock(tid, ThreadClock::exact)); }

template <typename Value>
Value load(uintptr_t address) {
    Value value;
    std::memcpy(static_cast<void*>(&value), reinterpret_cast<const void*>(address), sizeof value);
    return value;
}

// Zeroed memory that costs nothing until it is touched, or null.
inline void* reserve_memory(size_t size) {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    madvise(start, size, MADV_NOHUGEPAGE);
    return start;
}

// A signal handler may only try to take it; others may wait for the handler.
class SpinLock {
public:
    bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
    void lock() {
        // The holder may be waiting for this very CPU.
        for (useconds_t rest = 20; !try_lock(); rest = rest < 500 ? 2 * rest : rest) usleep(rest);
    }
    void unlock() { held_.store(false, std::memory_order_release); }

private:
    std::atomic<bool> held_ = false;
};

using ThreadName = std::array<char, 16>;

// The kernel's name for the calling thread, of at most 15 bytes. Safe in a signal handler.
ThreadName current_thread_name();

// That of any thread; empty if it has gone.
std::string kernel_name_of(pid_t tid);

// As pthread_create, for a thread that takes none of the signals that are sent to the process.
int start_own_thread(pthread_t& thread, void* (*body)(void*), void* argument);

// The ids of this process's threads.
std::vector<pid_t> all_threads();

// Of a file in /proc or /sys; empty if it cannot be read.
std::string whole_text(const std::string& path);

// From a small file in /proc or /sys, what follows `label` on its line; empty if there is none.
std::string line_after(const std::string& path, std::string_view label);
inline std::string first_line(const std::string& path) { return line_after(path, ""); }

// A whole file, for reading; empty if that fails. The caller unmaps it.
std::string_view map_file(const std::string& path);

// Tells the user on standard error.
void complain(std::string_view message);

}  // namespace perfgap::sampler
