#include "ruby_agent/vm_lock.h"

#include <pthread.h>

#include <atomic>
#include <utility>

#include "ruby_agent/native_frames.h"
#include "sampler/host/imports.h"
#include "sampler/host/signals.h"
#include "sampler/system.h"

namespace perfgap::ruby {
namespace {

std::atomic<VmLockListener*> lock_listener = nullptr;
std::atomic<pthread_t> holder_handle{};
std::atomic<VmThread> holder = 0;

// Whoever wakes a thread first takes a mutex that lies so far into the thread's structure.
uintptr_t interrupt_lock_offset = 0;
bool seeks_interrupt_lock = false;

// A signal handler may come at any time, so a thread is not the known holder while the listener hears of a change.
bool report_release(VmThread thread) {
    if (holder.load(std::memory_order_relaxed) == thread) {
        holder_handle.store({}, std::memory_order_relaxed);
        holder.store(0, std::memory_order_relaxed);
    }
    VmLockListener* listener = lock_listener;
    return listener != nullptr && listener->on_release(thread);
}

void report_ready(VmThread thread) {
    if (VmLockListener* listener = lock_listener) listener->on_ready(thread);
}

void report_acquire(VmThread thread) {
    VmLockListener* listener = lock_listener;
    if (listener == nullptr) return;
    listener->on_acquire(thread);
    holder.store(thread, std::memory_order_relaxed);
    holder_handle.store(pthread_self(), std::memory_order_release);
}

void on_thread_event(uint32_t event, const Value* thread, void*) {
    if (lock_listener == nullptr) return;
    if (event == thread_events::ready) return report_ready(vm_thread_of(*thread));
    if (event == thread_events::resumed) return report_acquire(vm_thread_of(*thread));
    report_release(vm_thread_of(*thread));
}

// Ruby 3.1 has no such events, and those of 3.2 leave some changes out. There the lock is a word that names its owner,
// followed by the mutex that guards it. Each change of the word is seen before that mutex is given up.
std::atomic<pthread_mutex_t*> owner_guard = nullptr;
thread_local VmThread released_here = 0;

VmThread owner_before(const pthread_mutex_t* mutex) {
    return sampler::load<VmThread>(reinterpret_cast<uintptr_t>(mutex) - sizeof(VmThread));
}

// The holder cannot give the lock up without taking that mutex, which lies in its Ractor.
void look_for_owner_guard(pthread_mutex_t* mutex) {
    constexpr uintptr_t ractor_size = 1024;
    const uintptr_t offset = reinterpret_cast<uintptr_t>(mutex) - ractor_of(holder);
    if (offset >= sizeof(VmThread) && offset < ractor_size && owner_before(mutex) == holder) owner_guard = mutex;
}

void notice_owner(const pthread_mutex_t* guard) {
    const VmThread owner = owner_before(guard), before = holder.load(std::memory_order_relaxed);
    if (owner == before || lock_listener == nullptr) return;
    if (owner != 0) report_acquire(owner);
    released_here = owner == 0 && report_release(before) ? before : 0;
}

int unlock_mutex(pthread_mutex_t* mutex) {
    if (mutex == owner_guard.load(std::memory_order_relaxed)) notice_owner(mutex);
    return pthread_mutex_unlock(mutex);
}

void before_waiting_on(const pthread_mutex_t* mutex) {
    if (mutex != owner_guard.load(std::memory_order_relaxed)) return;
    notice_owner(mutex);
    if (released_here != 0) report_ready(std::exchange(released_here, 0));
}

int wait_for_condition(pthread_cond_t* condition, pthread_mutex_t* mutex) {
    before_waiting_on(mutex);
    return pthread_cond_wait(condition, mutex);
}

int wait_for_condition_until(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* deadline) {
    before_waiting_on(mutex);
    return pthread_cond_timedwait(condition, mutex, deadline);
}

int lock_mutex(pthread_mutex_t* mutex) {
    if (is_known_holder() && mutex != owner_guard.load(std::memory_order_relaxed)) {
        const auto address = reinterpret_cast<uintptr_t>(mutex);
        if (std::exchange(seeks_interrupt_lock, false)) interrupt_lock_offset = address - holder;
        if (version() < 303 && owner_guard == nullptr) look_for_owner_guard(mutex);
        const VmThread woken = address - interrupt_lock_offset;
        if (VmLockListener* listener = lock_listener; listener != nullptr && woken != holder) listener->on_wake(woken);
    }
    return pthread_mutex_lock(mutex);
}

int make_mutex(pthread_mutex_t* mutex, const pthread_mutexattr_t* attributes) {
    if (VmLockListener* listener = lock_listener; listener != nullptr && is_known_holder()) {
        const VmThread thread = reinterpret_cast<uintptr_t>(mutex) - interrupt_lock_offset;
        bool is_thread = false;
        sampler::run_guarded(
            [&] { is_thread = ractor_of(thread) == ractor_of(holder) && vm_thread_of(object_of(thread)) == thread; });
        if (is_thread) listener->on_creation(thread);
    }
    return pthread_mutex_init(mutex, attributes);
}

// The hooks stay: to remove Ruby's would take a lock that a thread may have held when the process was forked.
void hook_vm_lock() {
    const sampler::LoadedLibrary library = ruby_library();
    const auto redirect = [&](const char* name, auto* function) {
        sampler::redirect_import(library, name, reinterpret_cast<void*>(function));
    };
    redirect("pthread_mutex_lock", lock_mutex);
    redirect("pthread_mutex_init", make_mutex);
    if (version() >= 303) {
        using namespace thread_events;
        rb.internal_thread_add_event_hook(on_thread_event, ready | resumed | suspended | exited, nullptr);
    } else {
        redirect("pthread_mutex_unlock", unlock_mutex);
        redirect("pthread_cond_wait", wait_for_condition);
        redirect("pthread_cond_timedwait", wait_for_condition_until);
    }
    // To wake a thread that runs has no effect.
    seeks_interrupt_lock = true;
    rb.thread_wakeup_alive(rb.thread_current());
    seeks_interrupt_lock = false;
}

}  // namespace

void listen_to_vm_lock(VmLockListener* listener) {
    lock_listener = listener;
    holder_handle = pthread_t{};
    if (listener == nullptr) return;
    report_acquire(vm_thread_of(rb.thread_current()));
    if (static bool is_hooked = false; !std::exchange(is_hooked, true)) hook_vm_lock();
}

bool is_known_holder() { return holder_handle.load(std::memory_order_relaxed) == pthread_self(); }

}  // namespace perfgap::ruby
