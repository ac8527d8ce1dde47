// The part of JvmEvents that gives `wall` and `lock`.

#include <memory>

#include "jvm_agent/jvm_events.h"
#include "jvm_agent/jvmti_buffer.h"
#include "jvm_agent/modified_utf8.h"
#include "jvm_agent/native_hooks.h"
#include "jvm_agent/waits/blocking_calls.h"
#include "recording/notices.h"
#include "sampler/host/signals.h"

namespace perfgap::jvm {

using recording::Event;

// Waits need a JVM whose frames can be read without JVMTI, and whose threads are all seen to start.
bool JvmEvents::can_follow_all_waits() const {
    if (const OpenJ9* openj9 = runtime_.openj9())
        return openj9->is_known() && openj9->stacks.can_walk_java() && openj9->threads.are_known();
    return runtime_.jdk_release() >= 17 && parks_are_hooked() && runtime_.threads().are_known() &&
           runtime_.frame_reader().knows_this_jvm() && sampler::faults_are_guarded();
}

void JvmEvents::begin_following_waits(JNIEnv& jni, bool before_program) {
    blockers_.initialise(jni);
    if (settings_.has(Event::wall) && before_program && can_follow_all_waits() && runtime_.waiters().begin()) {
        if (runtime_.jdk_release() >= 19) blockers_.initialise_holders(jni);
        auto* waits = new JvmWaits(jni, runtime_, *stacks_, blockers_, *recorder_);
        runtime_.waiters().add_current(runtime_.current_record());
        hook_blocking_calls();
        report_blocking_calls(&waits->platform);
        waits_ = waits;
    }
    if (runtime_.openj9() == nullptr) {
        virtual_switches_.prepare(
            *jvmti_, [](jvmtiEnv*, JNIEnv* env, jthread thread) { the_events->on_unmount(*env, thread); },
            [](jvmtiEnv*, JNIEnv* env, jthread thread) { the_events->on_mount(*env, thread); });
    }
    if (!settings_.has(Event::lock) || parks_are_hooked()) return;
    unwritten_problems_.emplace_back(
        runtime_.openj9() != nullptr
            ? recording::openj9_misses_parks
            : "platform threads' waits for the locks of java.util.concurrent are missing; they need an agent that the "
              "JVM starts with");
}

// No wait of a virtual thread is noted until all of its reports are on, or it could be left open for ever.
void JvmEvents::switch_waits(bool on) {
    sees_switches_ = false;
    virtual_switches_.set_mode(*jvmti_, on ? JVMTI_ENABLE : JVMTI_DISABLE);
    JvmWaits* waits = waits_;
    if (waits != nullptr && !on) waits->platform.drop_announcements();
    if (waits != nullptr && writers_jni_ != nullptr) waits->of_virtual.forget_all(*writers_jni_);
    sees_switches_ = on;
}

// JVMTI's storage follows a virtual thread that gets the lock on another carrier.
void JvmEvents::store_wait(int64_t since) { jvmti_->SetThreadLocalStorage(nullptr, reinterpret_cast<void*>(since)); }

int64_t JvmEvents::stored_wait() {
    void* since = nullptr;
    jvmti_->GetThreadLocalStorage(nullptr, &since);
    return reinterpret_cast<int64_t>(since);
}

void JvmEvents::on_lock_wanted() {
    if (settings_.has(Event::lock) || !follows_waits()) store_wait(sampler::now());
    if (JvmWaits* waits = waits_) waits->platform.announce(sampler::WaitKind::lock);
}

void JvmEvents::on_lock_taken(JNIEnv& jni, jobject lock) {
    if (JvmWaits* waits = waits_) {
        const auto of_carrier = waits->platform.end_announced(), of_virtual = waits->of_virtual.on_monitor_taken(jni);
        if (of_virtual || of_carrier) take_wait(of_virtual ? *of_virtual : *of_carrier, jni.GetObjectClass(lock));
        if (!settings_.has(Event::lock)) return;
    }
    const int64_t since = stored_wait();
    store_wait(0);
    on_wait_ended(Event::lock, jni, jni.GetObjectClass(lock), since);
}

void JvmEvents::on_park_begins() {
    if (JvmWaits* waits = waits_) waits->platform.announce(sampler::WaitKind::queue);
}

void JvmEvents::on_park_ended(JNIEnv& jni, int64_t since) {
    JvmWaits* waits = waits_;
    const auto wait = waits != nullptr ? waits->platform.end_announced() : std::nullopt;
    jthread thread = nullptr;
    if ((!wait && !settings_.has(Event::lock)) || jvmti_->GetCurrentThread(&thread) != JVMTI_ERROR_NONE) return;
    if (wait) take_wait(*wait, blockers_.class_for(jni, thread));
    if (!settings_.has(Event::lock)) return;
    if (jclass lock = blockers_.lock_of(*jvmti_, jni, thread)) on_wait_ended(Event::lock, jni, lock, since);
}

// The time is stored with a minus, unless the thread leaves to wait for a monitor, whose time is there already.
void JvmEvents::on_unmount(JNIEnv& jni, jthread thread) {
    JvmWaits* waits = waits_;
    if (waits != nullptr && sees_switches_) waits->of_virtual.on_unmount(jni, thread);
    if (waits != nullptr && !settings_.has(Event::lock)) return;
    const bool is_wanted = settings_.has(Event::wall) || blockers_.lock_of(*jvmti_, jni, thread) != nullptr;
    if (is_wanted && stored_wait() < began_) store_wait(-sampler::now());
}

void JvmEvents::on_mount(JNIEnv& jni, jthread thread) {
    JvmWaits* waits = waits_;
    if (const auto wait = waits != nullptr && sees_switches_ ? waits->of_virtual.on_mount(jni, thread) : std::nullopt)
        take_wait(*wait, blockers_.class_for(jni, thread));
    if (waits != nullptr && !settings_.has(Event::lock)) return;
    const int64_t stored = stored_wait();
    if (stored == 0) return;
    if (settings_.has(Event::wall) && waits == nullptr) on_wait_ended(Event::wall, jni, nullptr, std::abs(stored));
    if (stored > 0) return;
    store_wait(0);
    if (jclass lock = blockers_.lock_of(*jvmti_, jni, thread)) on_wait_ended(Event::lock, jni, lock, -stored);
}

void JvmEvents::take_wait(const sampler::RawSample& wait, jclass type) {
    const auto room = std::make_unique_for_overwrite<JavaFrames>();
    const std::string type_name = type != nullptr ? name_of_class(*jvmti_, type) : "";
    const std::span<sampler::RawFrame> frames = stacks_->of_current_thread(*jvmti_, *room);
    runtime_.adopt_frames(frames);
    recorder_->queue().push(wait, frames, std::string_view(type_name).substr(0, longest_type_name));
}

void JvmEvents::cut_waits() {
    JvmWaits& waits = *waits_;
    waits.platform.cut_all();
    if (JNIEnv* jni = runtime_.attached_jni()) waits.of_virtual.cut_all(*jvmti_, *jni);
}

std::optional<sampler::WaitKind> JvmEvents::kind_of_wait(const sampler::RawSample& sample,
                                                         std::span<const sampler::RawFrame> frames) {
    JvmWaits* waits = waits_;
    if (waits == nullptr || role_by_name(runtime_.thread_name(sample))) return std::nullopt;
    return waits->kinds.of(sample, frames);
}

void JvmEvents::on_wait_ended(Event event, JNIEnv& jni, jclass lock, int64_t since) {
    if (since < began_ || !settings_.has(event)) return;  // unknown, or left over from an earlier recording
    const int64_t time = sampler::now(), waited = time - since;
    const double by_length = std::min(1.0, static_cast<double>(waited) / static_cast<double>(interval_));
    const double chance = std::max(lock_limit_.chance_at(time), by_length);
    if (random_.happens(chance)) take_sample(event, waited, chance, jni, lock);
}

// JVMTI stops one thread at a time and sends no signal, which would make its blocking call fail.
void JvmEvents::sample_threads(const ThreadVisitor& visit) {
    constexpr size_t threads_per_wall_sample = 16;
    JNIEnv* jni = flowing_ ? runtime_.attached_jni() : nullptr;
    if (jni == nullptr || jni->PushLocalFrame(64) != JNI_OK) return;
    jint found = 0;
    JvmtiBuffer<jthread> all(*jvmti_);
    jvmti_->GetAllThreads(&found, all.out());
    const std::span threads(all.get(), found);
    const size_t taken = std::min(threads.size(), threads_per_wall_sample);
    const auto room = std::make_unique_for_overwrite<JavaFrames>();
    for (size_t i = 0; i < taken; ++i) {
        std::swap(threads[i], threads[i + random_.below(static_cast<int64_t>(threads.size() - i))]);
        const std::span<sampler::RawFrame> frames = ask_for_stack(*jvmti_, threads[i], *room);
        runtime_.adopt_frames(frames);
        jvmtiThreadInfo info{};
        if (frames.empty() || jvmti_->GetThreadInfo(threads[i], &info) != JVMTI_ERROR_NONE) continue;
        const JvmtiBuffer<char> name(*jvmti_, info.name);
        visit(standard_utf8(name.get() != nullptr ? name.get() : ""), frames, static_cast<double>(taken) / found);
    }
    jni->PopLocalFrame(nullptr);
}

}  // namespace perfgap::jvm
