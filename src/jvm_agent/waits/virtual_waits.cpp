#include "jvm_agent/waits/virtual_waits.h"

#include <memory>
#include <utility>

namespace perfgap::jvm {

using sampler::RawSample;
using sampler::WaitKind;
using sampler::WallFact;

VirtualWaits::VirtualWaits(JNIEnv& jni, JvmRuntime& runtime, const LockBlockers& blockers,
                           sampler::WaitChances& chances, sampler::EventQueue& queue)
    : runtime_(runtime), blockers_(blockers), chances_(chances), queue_(queue) {
    number_field_ = jni.GetFieldID(jni.FindClass("java/lang/Thread"), "tid", "J");
    jni.ExceptionClear();
}

uint64_t VirtualWaits::number_of(JNIEnv& jni, jthread thread) const {
    return number_field_ != nullptr && thread != nullptr ? jni.GetLongField(thread, number_field_) : 0;
}

// Java code alone wakes a virtual thread, unseen. But a lock knows who holds it.
void VirtualWaits::note_holder(JNIEnv& jni, jthread thread, Absence& absence) const {
    jthread holder = blockers_.holder_for(jni, thread);
    if (holder == nullptr) return;
    absence.holder = runtime_.threads().tid_of(jni, holder);
    if (absence.holder == 0) absence.virtual_holder = number_of(jni, holder);
}

void VirtualWaits::on_unmount(JNIEnv& jni, jthread thread) {
    constexpr double all_kept_up_to = 2000;
    Waiter* carrier = runtime_.waiters().current();
    const uint64_t number = number_of(jni, thread);
    if (carrier == nullptr || number == 0) return;
    carrier->mounted = 0;
    Absence absence{.since = sampler::now(),
                    .chance_of_thread = std::min(1.0, all_kept_up_to / static_cast<double>(++absent_)),
                    .is_for_monitor = carrier->is_announced.exchange(false)};
    carrier->since = 0;
    if (carrier->random.happens(absence.chance_of_thread)) absence.thread = jni.NewWeakGlobalRef(thread);
    note_holder(jni, thread, absence);
    Shard& shard = shard_of(number);
    std::unique_lock lock(shard.mutex);
    if (shard.absences.try_emplace(number, absence).second) return;
    // It has lost a monitor to another thread, and waits on.
    lock.unlock();
    --absent_;
    if (absence.thread != nullptr) jni.DeleteWeakGlobalRef(absence.thread);
}

std::optional<VirtualWaits::Absence> VirtualWaits::take(JNIEnv& jni, uint64_t number, bool even_for_monitor) {
    Shard& shard = shard_of(number);
    std::unique_lock lock(shard.mutex);
    const auto found = shard.absences.find(number);
    if (found == shard.absences.end() || (found->second.is_for_monitor && !even_for_monitor)) return std::nullopt;
    const Absence absence = found->second;
    shard.absences.erase(found);
    lock.unlock();
    --absent_;
    if (absence.thread != nullptr) jni.DeleteWeakGlobalRef(absence.thread);
    return absence;
}

std::optional<RawSample> VirtualWaits::end(JNIEnv& jni, Waiter& carrier, bool even_for_monitor) {
    const std::optional<Absence> absence = take(jni, carrier.mounted, even_for_monitor);
    if (!absence || !queue_.is_open()) return std::nullopt;
    const int64_t time = sampler::now(), length = std::max<int64_t>(time - absence->since, 0);
    const double chance = absence->was_cut ? 1 : chances_.offer(time, length);
    if (!carrier.random.happens(chance)) return std::nullopt;
    const bool has_holder = absence->holder != 0 || absence->virtual_holder != 0;
    const RawSample wake{.time = time,
                         .virtual_thread = absence->virtual_holder,
                         .wake_key = has_holder ? queue_.new_wake_key() : 0,
                         .tid = absence->holder,
                         .event = sampler::Event::wall,
                         .fact = WallFact::wake};
    if (has_holder) queue_.push(wake, {}, {});
    return RawSample{.time = time,
                     .weight = static_cast<uint64_t>(length),
                     .chance = chance,
                     .virtual_thread = carrier.mounted,
                     .wake_key = wake.wake_key,
                     .tid = carrier.tid,
                     .event = sampler::Event::wall,
                     .fact = WallFact::wait,
                     .wait_kind = absence->is_for_monitor ? WaitKind::lock : WaitKind::queue};
}

std::optional<RawSample> VirtualWaits::on_mount(JNIEnv& jni, jthread thread) {
    Waiter* carrier = runtime_.waiters().current();
    if (carrier == nullptr) return std::nullopt;
    carrier->ended_virtual = 0;
    carrier->mounted = number_of(jni, thread);
    return end(jni, *carrier, false);
}

std::optional<RawSample> VirtualWaits::on_monitor_taken(JNIEnv& jni) {
    Waiter* carrier = runtime_.waiters().current();
    return carrier != nullptr && carrier->mounted != 0 ? end(jni, *carrier, true) : std::nullopt;
}

// It has just been reported to leave its carrier.
void VirtualWaits::on_end(JNIEnv& jni, jthread thread) {
    const uint64_t number = number_of(jni, thread);
    take(jni, number, true);
    if (Waiter* carrier = runtime_.waiters().current()) carrier->ended_virtual = number;
}

// Each reference is borrowed from its entry, so that the thread cannot delete it meanwhile.
void VirtualWaits::cut_all(jvmtiEnv& jvmti, JNIEnv& jni) {
    const auto room = std::make_unique_for_overwrite<JavaFrames>();
    for (Shard& shard : shards_) {
        std::vector<std::pair<uint64_t, Absence>> borrowed;
        std::unique_lock lock(shard.mutex);
        const int64_t time = sampler::now();
        for (auto entry = shard.absences.begin(); entry != shard.absences.end(); ++entry) {
            Absence& absence = entry.value();
            if (absence.thread != nullptr) borrowed.emplace_back(entry->first, absence);
            absence.was_cut = std::exchange(absence.thread, nullptr) != nullptr && absence.chance_of_thread == 1;
            absence.since = time;
        }
        lock.unlock();
        for (const auto& [number, absence] : borrowed) {
            jthread thread = jni.NewLocalRef(absence.thread);
            const auto frames =
                thread != nullptr ? ask_for_stack(jvmti, thread, *room) : std::span<sampler::RawFrame>();
            jni.DeleteLocalRef(thread);
            const RawSample piece{.time = time,
                                  .weight = static_cast<uint64_t>(std::max<int64_t>(time - absence.since, 0)),
                                  .chance = absence.chance_of_thread,
                                  .virtual_thread = number,
                                  .event = sampler::Event::wall,
                                  .fact = WallFact::unfinished_wait,
                                  .wait_kind = absence.is_for_monitor ? WaitKind::lock : WaitKind::queue};
            if (!frames.empty()) queue_.push_at_once(piece, {}, [&](auto) { return frames; });
            lock.lock();
            const auto entry = shard.absences.find(number);
            const bool waits_on = entry != shard.absences.end() && entry->second.since == time;
            if (waits_on) entry.value().thread = absence.thread;
            lock.unlock();
            if (!waits_on) jni.DeleteWeakGlobalRef(absence.thread);
        }
    }
}

void VirtualWaits::forget_all(JNIEnv& jni) {
    runtime_.waiters().for_each([](Waiter& carrier) { carrier.mounted = 0; });
    for (Shard& shard : shards_) {
        std::unique_lock lock(shard.mutex);
        const auto absences = std::exchange(shard.absences, {});
        lock.unlock();
        absent_ -= static_cast<int64_t>(absences.size());
        for (const auto& [number, absence] : absences) {
            if (absence.thread != nullptr) jni.DeleteWeakGlobalRef(absence.thread);
        }
    }
}

}  // namespace perfgap::jvm
