#include "os/waiting.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>

namespace perfgap::os {
namespace {

constexpr std::array handled_signals{SIGINT, SIGTERM, SIGHUP};
std::array<struct sigaction, handled_signals.size()> previous_actions;
std::atomic<int> pending_signal = 0;

std::mutex wake_mutex;
std::condition_variable wake_condition;
bool woken = false;

void note_signal(int number) { pending_signal = number; }

}  // namespace

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

InterruptScope::InterruptScope() {
    struct sigaction action{};
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART;
    for (size_t i = 0; i < handled_signals.size(); ++i) {
        sigaction(handled_signals[i], nullptr, &previous_actions[i]);
        const bool under_nohup = handled_signals[i] == SIGHUP && previous_actions[i].sa_handler == SIG_IGN;
        if (!under_nohup) sigaction(handled_signals[i], &action, nullptr);
    }
}

InterruptScope::~InterruptScope() {
    for (size_t i = 0; i < handled_signals.size(); ++i) sigaction(handled_signals[i], &previous_actions[i], nullptr);
}

void throw_if_interrupted() {
    // Tools such as timeout(1) signal both the process and its group. That is one request, not two.
    constexpr double same_request_seconds = 0.5;
    static double last = -forever;
    const int number = pending_signal.exchange(0);
    if (number == 0 || now() - last < same_request_seconds) return;
    last = now();
    throw Interrupted(number);
}

bool wait_until(const std::function<bool()>& done, double seconds) {
    constexpr double poll_seconds = 0.05;
    const double deadline = now() + seconds;
    while (true) {
        throw_if_interrupted();
        if (done()) return true;
        const double left = deadline - now();
        if (left <= 0) return false;
        std::unique_lock lock(wake_mutex);
        wake_condition.wait_for(lock, std::chrono::duration<double>(std::min(left, poll_seconds)),
                                [] { return woken; });
        woken = false;
    }
}

void wake_waiters() {
    const std::lock_guard lock(wake_mutex);
    woken = true;
    wake_condition.notify_all();
}

}  // namespace perfgap::os
