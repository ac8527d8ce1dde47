#include "jvm_agent/collections.h"

#include <utility>

#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

constexpr size_t max_pending_pauses = 10'000, max_canaries = 1024;

// A weak reference is the address, which HotSpot tags, of a word that the collector updates or clears.
uintptr_t referent_of(jweak reference) {
    const uintptr_t slot = reinterpret_cast<uintptr_t>(reference) & ~uintptr_t{3};
    return __atomic_load_n(reinterpret_cast<const uintptr_t*>(slot), __ATOMIC_ACQUIRE);
}

bool has_grown(const volatile int64_t* counter, int64_t& seen) {
    if (counter == nullptr) return false;
    const int64_t before = std::exchange(seen, int64_t{*counter});
    return seen != before;
}

}  // namespace

void Collections::begin(std::string_view collector, const PerfCounters& counters) {
    const std::lock_guard lock(mutex_);
    moves_survivors_ = collector == "G1" || collector == "Parallel" || collector == "Serial" || collector == "CMS";
    full_collections_ = collector != "CMS" ? counters.find("sun.gc.collector.1.invocations") : nullptr;
    marking_pauses_ = collector == "G1" ? counters.find("sun.gc.collector.2.invocations") : nullptr;
    has_grown(full_collections_, full_seen_);
    has_grown(marking_pauses_, marking_seen_);
    start_afresh();
}

void Collections::begin(const openj9::Pauses& pauses) {
    const std::lock_guard lock(mutex_);
    moves_survivors_ = true;
    openj9_pauses_ = &pauses;
    start_afresh();
}

void Collections::start_afresh() {
    marking_pauses_in_cycle_ = pause_began_ = cycle_began_ = 0;
    pause_edges_ = 0;
    ended_.clear();
}

void Collections::end(JNIEnv& jni) {
    for (const Canary& canary : canaries_) jni.DeleteWeakGlobalRef(canary.reference);
    canaries_.clear();
}

void Collections::collect_whole_heap(jvmtiEnv& jvmti) {
    is_forced_ = true;
    jvmti.ForceGarbageCollection();
    is_forced_ = false;
}

void Collections::on_pause_begin() {
    const std::lock_guard lock(mutex_);
    pause_edges_ |= 1;
    pause_began_ = sampler::now();
}

// G1 begins to mark in a young pause, without saying which, and ends with two pauses of another kind. It keeps all
// that is allocated meanwhile, so the cycle counts from the first young pause that could have begun it.
void Collections::on_pause_end() {
    const std::lock_guard lock(mutex_);
    pause_edges_ = (pause_edges_ | 1) + 1;
    if (pause_began_ == 0 || ended_.size() >= max_pending_pauses) return;
    if (openj9_pauses_ != nullptr) return on_openj9_pause_end();
    const bool full = has_grown(full_collections_, full_seen_) || (is_forced_ && misses_full_collections());
    const bool marking = has_grown(marking_pauses_, marking_seen_);
    ended_.push_back({pause_began_, full});
    if (full) {
        marking_pauses_in_cycle_ = cycle_began_ = 0;
    } else if (!marking) {
        if (cycle_began_ == 0) cycle_began_ = pause_began_;
    } else if (++marking_pauses_in_cycle_ == 2) {
        if (cycle_began_ != 0) ended_.push_back({cycle_began_, true});
        marking_pauses_in_cycle_ = cycle_began_ = 0;
    }
}

// A global mark phase keeps all that is allocated meanwhile, so it counts from its first step.
void Collections::on_openj9_pause_end() {
    using enum openj9::Pause;
    const openj9::Pause pause = openj9_pauses_->ending_now();
    if (pause == partial || pause == global) ended_.push_back({pause_began_, pause == global});
    if (pause != partial && cycle_began_ == 0) cycle_began_ = pause_began_;
    if (pause == marking_ends) ended_.push_back({cycle_began_, true});
    if (pause == marking_ends || pause == global) cycle_began_ = 0;
}

uintptr_t Collections::address_of(jweak reference) const { return moves_survivors_ ? referent_of(reference) : 0; }

std::optional<uintptr_t> Collections::find(JNIEnv& jni, jweak reference) const {
    if (!moves_survivors_) return jni.IsSameObject(reference, nullptr) ? std::nullopt : std::optional<uintptr_t>(0);
    const uintptr_t address = referent_of(reference);
    if (address == 0) return std::nullopt;
    // A move in a pause that has not been taken yet is left for that pause, or it would count twice.
    return edges_when_taken_ % 2 == 0 && pause_edges_ == edges_when_taken_ ? address : 0;
}

std::vector<sampler::Collection> Collections::take(JNIEnv& jni) {
    return moves_survivors_ ? take_pauses() : take_cycles(jni);
}

std::vector<sampler::Collection> Collections::take_pauses() {
    const std::lock_guard lock(mutex_);
    edges_when_taken_ = pause_edges_;
    return std::exchange(ended_, {});
}

std::vector<sampler::Collection> Collections::take_cycles(JNIEnv& jni) {
    // Looked at before the pauses are, so that the pauses of the cycle that freed them are known.
    size_t freed = 0;
    while (freed < canaries_.size() && jni.IsSameObject(canaries_[freed].reference, nullptr)) ++freed;
    for (const sampler::Collection& pause : take_pauses()) {
        for (auto canary = canaries_.rbegin(); canary != canaries_.rend() && canary->next_pause == 0; ++canary) {
            if (canary->born < pause.began) canary->next_pause = pause.began;
        }
    }
    std::vector<sampler::Collection> cycles;
    if (freed > 0) cycles.push_back({std::max(canaries_[freed - 1].next_pause, canaries_[freed - 1].born), true});
    for (size_t i = 0; i < freed || canaries_.size() >= max_canaries; ++i) {
        jni.DeleteWeakGlobalRef(canaries_.front().reference);
        canaries_.pop_front();
    }
    if (canaries_.empty() || canaries_.back().next_pause != 0) {
        const int64_t born = sampler::now();
        jobject array = jni.NewByteArray(0);
        if (jweak reference = array != nullptr ? jni.NewWeakGlobalRef(array) : nullptr) {
            canaries_.push_back({reference, born});
        }
        jni.ExceptionClear();
        jni.DeleteLocalRef(array);
    }
    return cycles;
}

}  // namespace perfgap::jvm
