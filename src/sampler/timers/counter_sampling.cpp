// The part of the CpuSampler that samples on the perf events that the user named.

#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "sampler/timers/cpu_sampler.h"

namespace perfgap::sampler {

void CpuSampler::set_counters(std::span<const recording::SampledCounter> counters) {
    const std::lock_guard lock(mutex_);
    if (stopped_) counters = {};
    if (counters.size() == counter_count_) return;
    std::ranges::copy(counters, counters_.begin());
    counter_count_ = counters.size();
    for (Slot& slot : slots_) {
        const std::lock_guard slot_lock(slot.lock);
        if (slot.state.tid != 0) open_counters(slot);
    }
}

// From the thread's start, because no timer could stand in for them.
void CpuSampler::open_counters(Slot& slot) {
    ThreadState& thread = slot.state;
    for (CounterEvent& event : thread.counters) event.close();
    thread.counters = std::span(slot.room_for_counters).first(slot.paused ? 0 : counter_count_.load());
    for (size_t i = 0; i < thread.counters.size(); ++i) {
        slot.may_get_poll_signal = true;
        const recording::SampledCounter& counter = counters_[i];
        CounterEvent& event = thread.counters[i];
        const bool in_kernel = counter.in_kernel != 0 && widest_perf_scope() == PerfScope::user_and_kernel;
        event = CounterEvent::open(thread.tid, counter, interval_, in_kernel);
        const bool retries = !event.is_open() && errno == EACCES && in_kernel && counter.needs_kernel == 0;
        if (retries) event = CounterEvent::open(thread.tid, counter, interval_, false);
        if (!event.is_open() && errno != ESRCH) counter_states_[i].error = errno;
        if (event.is_open() && counter.in_kernel != 0 && (retries || !in_kernel))
            counter_states_[i].misses_kernel = true;
    }
}

void CpuSampler::take_counter_samples(ThreadState& thread, const ucontext_t& context) {
    const int64_t time = now();
    const int64_t stride = thread.budget.stride(time);
    if (stride > 1 && random_.below(stride) != 0) return;
    // All are taken before the walk, which causes events of its own.
    std::array<CounterEvent::Overflows, recording::max_sampled_counters> all;
    size_t total = 0;
    for (size_t i = 0; i < thread.counters.size(); ++i) total += (all[i] = thread.counters[i].take_overflows()).count;
    if (total == 0) return;
    const int64_t before = thread_cpu();
    SampleBuffers::Lane* lane = buffers_.acquire(sched_getcpu());
    if (lane == nullptr) return buffers_.count_lost(total);
    RawSample sample;
    const Walk walk = walk_thread(thread, context, *lane, sample);
    for (size_t i = 0; i < thread.counters.size(); ++i) {
        sample.counter = i + 1;
        const auto events = static_cast<uint64_t>(std::llround(all[i].events * static_cast<double>(stride)));
        for (size_t part = 0; part < all[i].count; ++part) {
            std::array<RawFrame, PerfEvent::max_kernel_frames> kernel;
            const size_t kernel_frames = thread.counters[i].read_kernel_stack(all[i].records[part], kernel);
            sample.weight = (events + part) / all[i].count;
            sample.generated_pc = kernel_frames == 0 ? walk.generated_pc : 0;
            if (!lane->push(sample, {kernel.data(), kernel_frames}, lane->scratch().first(walk.frames))) {
                buffers_.count_lost(1);
            }
        }
    }
    lane->release();
    thread.budget.charge(time, thread_cpu() - before);
}

}  // namespace perfgap::sampler
