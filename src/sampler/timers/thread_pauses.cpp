// The part of the CpuSampler that sends no signals to a thread while it blocks them or execs. One that was left pending
// would show in sigwait, end a sigsuspend, swallow the program's own, or kill the next program.

#include <cerrno>
#include <charconv>

#include "sampler/host/exec_hooks.h"
#include "sampler/host/imports.h"
#include "sampler/host/signals.h"
#include "sampler/timers/cpu_sampler.h"

namespace perfgap::sampler {
namespace {

constexpr int64_t notable_pause = 50'000'000;

// As the kernel tells another thread.
bool blocks_sampling_signals(pid_t tid) {
    const std::string line = line_after("/proc/self/task/" + std::to_string(tid) + "/status", "\nSigBlk:\t");
    uint64_t blocked = UINT64_MAX;
    std::from_chars(line.data(), line.data() + line.size(), blocked, 16);
    return (blocked >> (sampling_signal - 1) | blocked >> (SIGTRAP - 1)) % 2 == 1;
}

// The holder of the lock may be this very thread, if it is reporting a crash within the sampler's handler.
bool lock_patiently(SpinLock& lock) {
    for (int tries = 0; tries < 2000; ++tries) {
        if (lock.try_lock()) return true;
        usleep(100);
    }
    return false;
}

}  // namespace

bool has_sampling_signal(const sigset_t& signals) {
    return sigismember(&signals, sampling_signal) == 1 || sigismember(&signals, SIGTRAP) == 1;
}

void CpuSampler::watch_for_pauses() {
    constexpr auto change_process_mask = [](int how, const sigset_t* signals, sigset_t* before) {
        const int error = change_mask(how, signals, before);
        if (error != 0) errno = error;
        return error != 0 ? -1 : 0;
    };
    interpose({{"pthread_sigmask", change_mask}, {"sigprocmask", +change_process_mask}});
    hook_exec({begin_pause, end_pause});
}

int CpuSampler::change_mask(int how, const sigset_t* signals, sigset_t* before) {
    const bool names_them = signals != nullptr && has_sampling_signal(*signals);
    const bool may_unblock = how == SIG_UNBLOCK ? names_them : how == SIG_SETMASK && signals != nullptr && !names_them;
    const bool paused = names_them && how != SIG_UNBLOCK && begin_pause();
    const int error = pthread_sigmask(how, signals, before);
    if (paused) end_pause();
    if (Slot* slot = may_unblock ? own_slot() : nullptr) set_own_pause(*slot, false);
    return error;
}

bool CpuSampler::begin_pause() {
    Slot* slot = own_slot();
    if (slot == nullptr) return false;
    ++slot->pauses_begun;
    set_own_pause(*slot, true);
    return true;
}

void CpuSampler::end_pause() {
    Slot* slot = own_slot();
    if (slot == nullptr) return;
    ++slot->pauses_ended;
    set_own_pause(*slot, false);
}

// A signal that is already on its way arrives when the mask is put back.
void CpuSampler::set_own_pause(Slot& slot, bool paused) {
    if (slot.paused == paused) return;
    const int saved_errno = errno;
    const ScopedSignalMask undisturbed(asynchronous_signals());
    if ((paused || !has_sampling_signal(undisturbed.before())) && lock_patiently(slot.lock)) {
        instance.load()->set_pause(slot, paused);
        slot.lock.unlock();
    }
    errno = saved_errno;
}

void CpuSampler::set_pause(Slot& slot, bool paused) {
    if (slot.paused.exchange(paused) == paused) return;
    slot.state.perf.close();
    restart_ticks(slot);
    slot.state.reviewed_at = slot.state.changed_at;
    open_counters(slot);
}

// Threads that did not announce themselves start paused, and a mask also changes when a signal handler returns.
void CpuSampler::review_pauses() {
    const std::lock_guard lock(mutex_);
    for (Slot& slot : slots_) {
        const pid_t tid = slot.state.tid;
        if (tid == 0 || !slot.paused) continue;
        const uint32_t ended = slot.pauses_ended;
        const int64_t cpu = thread_cpu(tid);
        if (const std::lock_guard slot_lock(slot.lock); std::exchange(slot.state.reviewed_at, cpu) == cpu) continue;
        const bool blocks = blocks_sampling_signals(tid);
        const std::lock_guard slot_lock(slot.lock);
        if (!blocks && slot.pauses_begun == ended) set_pause(slot, false);
        if (blocks && slot.paused && cpu - slot.state.changed_at > notable_pause) has_blocking_threads_ = true;
    }
}

}  // namespace perfgap::sampler
