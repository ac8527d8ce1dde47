#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/cgroups.h"

namespace perfgap {
namespace {

// Its threads join whichever loops are running, so loops within loops use no more threads than there are CPUs. The
// caller works too, and so never waits for a thread that is busy elsewhere.
class Pool {
public:
    static Pool& get() {
        static Pool& pool = *new Pool;  // its threads outlive main
        return pool;
    }

    void run(const std::function<void()>& work, size_t helpers) {
        Loop loop{work, helpers};
        std::unique_lock held(lock_);
        for (; threads_ < helpers; ++threads_) start_thread();
        open_.push_back(&loop);
        held.unlock();
        changed_.notify_all();
        work();
        held.lock();
        std::erase(open_, &loop);
        changed_.wait(held, [&] { return loop.working == 0; });
    }

private:
    struct Loop {
        const std::function<void()>& work;
        size_t wanted = 0, working = 0;
    };

    // Signals go to the threads that wait for them.
    void start_thread() {
        sigset_t all, before;
        sigfillset(&all);
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
        pthread_sigmask(SIG_BLOCK, &all, &before);
        std::thread([this] { help(); }).detach();
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    }

    [[noreturn]] void help() {
        std::unique_lock held(lock_);
        while (true) {
            changed_.wait(held, [this] { return !open_.empty(); });
            Loop& loop = *open_.front();
            if (--loop.wanted == 0) open_.erase(open_.begin());
            ++loop.working;
            held.unlock();
            loop.work();
            held.lock();
            if (--loop.working == 0) changed_.notify_all();
        }
    }

    std::mutex lock_;
    std::condition_variable changed_;
    std::vector<Loop*> open_;
    size_t threads_ = 0;
};

}  // namespace

size_t usable_cpus() {
    static const std::optional<double> quota = cpu_quota();
    cpu_set_t allowed;
    const size_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : std::max(1U, std::thread::hardware_concurrency());
    return quota ? std::min(cpus, static_cast<size_t>(std::ceil(*quota))) : cpus;
}

void parallel_for(size_t count, const std::function<void(size_t)>& body) {
    std::atomic<size_t> next = 0;
    std::mutex failure_lock;
    std::exception_ptr failure;
    size_t failed_index = count;
    const auto work = [&] {
        for (size_t index = next++; index < count; index = next++) {
            try {
                body(index);
            } catch (...) {
                next = count;
                const std::lock_guard lock(failure_lock);
                if (index < failed_index) failure = std::current_exception();
                failed_index = std::min(failed_index, index);
            }
        }
    };
    const size_t threads = std::min(count, usable_cpus());
    threads > 1 ? Pool::get().run(work, threads - 1) : work();
    if (failure) std::rethrow_exception(failure);
}

void parallel_pair(const std::function<void()>& first, const std::function<void()>& second) {
    parallel_for(2, [&](size_t task) { (task == 0 ? first : second)(); });
}

void parallel_then_in_order(size_t count, size_t most_ahead,
                            const std::function<std::function<void()>(size_t)>& prepare) {
    std::atomic<size_t> next = 0;
    std::mutex lock;
    std::condition_variable changed;
    size_t turn = 0;
    std::exception_ptr failure;
    parallel_for(std::min(count, most_ahead), [&](size_t) {
        for (size_t index = next++; index < count; index = next++) {
            std::function<void()> finish;
            try {
                finish = prepare(index);
            } catch (...) {
                finish = [thrown = std::current_exception()] { std::rethrow_exception(thrown); };
            }
            std::unique_lock held(lock);
            changed.wait(held, [&] { return turn == index; });
            try {
                if (!failure) finish();
            } catch (...) {
                failure = std::current_exception();
                next = count;
            }
            ++turn;
            changed.notify_all();
        }
    });
    if (failure) std::rethrow_exception(failure);
}

}  // namespace perfgap
