#include "jvm_agent/hotspot/heap_sampler.h"

#include <utility>

#include "recording/format.h"
#include "sampler/objects/allocation_points.h"
#include "sampler/objects/chances.h"
#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

constexpr int first_release_to_keep_mark = 17, first_exact_release = 25;
constexpr uint64_t longest_unsteered_interval = 32 << 10;
constexpr int enough_evidence = 8;  // the lead of right forecasts over wrong ones

struct Forecast {
    uint64_t position = 0, countdown = 0;
};

thread_local Forecast last_forecast;
thread_local sampler::AllocationPoints allocation_points;

uintptr_t* thread_word(uintptr_t address) { return reinterpret_cast<uintptr_t*>(address); }
uintptr_t read_thread_word(uintptr_t address) { return __atomic_load_n(thread_word(address), __ATOMIC_ACQUIRE); }

}  // namespace

HeapSampler::HeapSampler(jvmtiEnv& jvmti, const VmStructs& structs, const HotSpotThreads& threads, int jdk_release)
    : jvmti_(jvmti), threads_(threads), jdk_release_(jdk_release), random_(sampler::now()) {
    RequiredFields layout(structs);
    const auto in_buffer = [&](std::string_view name) {
        return layout("Thread", "_tlab") + layout("ThreadLocalAllocBuffer", name);
    };
    countdown_at_ = layout("Thread", "_allocated_bytes") + sizeof(jlong);  // the first field of the next member
    top_at_ = in_buffer("_top");
    end_at_ = in_buffer("_end");
    kept_rest_at_ = in_buffer("_refill_waste_limit");
    next_size_at_ = in_buffer("_desired_size");
    knows_buffer_ = layout.complete();
}

void HeapSampler::set_pace(const recording::EventSettings& settings) { pace_.begin(settings, sampler::now()); }

// A steered JVM is told to report every object. It then does so only on a new thread, and after an object that it could
// not report, which is when the steering needs to take over.
void HeapSampler::begin(jvmtiEnv& jvmti, uint64_t interval) {
    interval_ = interval;
    unsteered_interval_ = std::min(interval, longest_unsteered_interval);
    jvmti.SetHeapSamplingInterval(steers_ ? 0 : static_cast<jint>(unsteered_interval_));
}

void HeapSampler::end(jvmtiEnv& jvmti) { jvmti.SetHeapSamplingInterval(recording::default_alloc_interval); }

double HeapSampler::on_report(JNIEnv& /*jni*/, jobject object, uint64_t bytes) {
    const uintptr_t thread = knows_buffer_ ? threads_.current() : 0;
    const bool may_steer = thread != 0 && interval_ != 0;
    if (thread != 0 && jdk_release_ < first_release_to_keep_mark) mark_if_outside_buffer(thread, object, bytes);
    const uint64_t interval = pace_.interval();
    double chance = 0;
    if (may_steer && steers_) {
        chance = steer(thread, bytes);
    } else {
        if (may_steer) watch_countdown(thread, bytes);
        chance = sampler::thin(sampler::chance_of_object(bytes, unsteered_interval_),
                               sampler::chance_of_object(bytes, interval), random_);
    }
    if (chance > 0) pace_.add(sampler::now(), interval);
    return chance;
}

// The JVM draws the next countdown before it reports an object, so it must run out within the next one reported.
void HeapSampler::watch_countdown(uintptr_t thread, uint64_t bytes) {
    const Forecast next{threads_.allocated_by(thread), read_thread_word(thread + countdown_at_)};
    const Forecast last = std::exchange(last_forecast, next);
    if (last.position == 0 || last.countdown == next.countdown) return;
    const uint64_t foretold = last.position + last.countdown;
    if (foretold < next.position - bytes || foretold > next.position) {
        evidence_ = std::max(0, evidence_ - 1);
    } else if (++evidence_ >= enough_evidence && !steers_.exchange(true)) {
        jvmti_.SetHeapSamplingInterval(0);
        *thread_word(thread + countdown_at_) = 0;
    }
}

// A collection may take the buffer away meanwhile. The next object then needs a new one and is reported for that.
double HeapSampler::steer(uintptr_t thread, uint64_t bytes) {
    const uint64_t position = threads_.allocated_by(thread);
    // The point that is waiting was drawn for the pace as it was then.
    const uint64_t last = allocation_points.interval();
    const uint64_t interval = last != 0 && last <= interval_ ? last : pace_.interval();
    const bool is_sample = allocation_points.holds_point(position - bytes, position, interval, random_);
    const double chance = is_sample ? sampler::chance_of_object(bytes, interval) : 0;
    allocation_points.change_interval(position, pace_.interval(), random_);
    if (jdk_release_ >= first_exact_release) {
        *thread_word(thread + countdown_at_) = allocation_points.countdown(position, {});
        return chance;
    }
    const uintptr_t top = read_thread_word(thread + top_at_), end = read_thread_word(thread + end_at_);
    const bool steady = top != 0 && end > top && top == read_thread_word(thread + top_at_);
    const sampler::AllocationBuffer buffer{.rest = steady ? end - top : 0,
                                           .kept_rest = read_thread_word(thread + kept_rest_at_) * sizeof(uintptr_t),
                                           .next_size = read_thread_word(thread + next_size_at_) * sizeof(uintptr_t)};
    *thread_word(thread + countdown_at_) = allocation_points.countdown(position, buffer);
    return chance;
}

// After an object that did not fit the buffer, JDK 11 forgets to end the buffer early, and reports nothing from the
// rest of it. Ending it at its top sends the next allocation down the slow path, which restores the true end from a
// field of its own and marks it anew.
//
// That is safe. The JVM makes the same state for a countdown under 8, and fills a buffer that it retires up to the
// true end. Only this thread moves the top or gets a new buffer. A collector may meanwhile clear the pointers or, in
// ZGC, recolour them, each time the top before the end. The end is read first here, so the top is at least as new.
// If the collector's write of the end comes first the exchange fails, and if it comes second it replaces this one.
void HeapSampler::mark_if_outside_buffer(uintptr_t thread, jobject object, uint64_t bytes) const {
    uintptr_t end = read_thread_word(thread + end_at_);
    const uintptr_t top = read_thread_word(thread + top_at_);
    if (top == 0 || end <= top || read_thread_word(reinterpret_cast<uintptr_t>(object)) + bytes == top) return;
    __atomic_compare_exchange_n(thread_word(thread + end_at_), &end, top, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

}  // namespace perfgap::jvm
