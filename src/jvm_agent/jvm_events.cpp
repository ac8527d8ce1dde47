#include "jvm_agent/jvm_events.h"

#include <memory>
#include <utility>

#include "jvm_agent/code_sources.h"
#include "jvm_agent/native_hooks.h"
#include "jvm_agent/program_end.h"
#include "jvm_agent/waits/blocking_calls.h"
#include "recording/event_options.h"
#include "recording/notices.h"

namespace perfgap::jvm {

using recording::bit_of;
using recording::Event;

namespace {

constexpr uint32_t allocation_events = bit_of(Event::alloc) | bit_of(Event::live);

thread_local pid_t cached_tid = 0;
thread_local bool is_filling_buffer = false;

}  // namespace

jvmtiEventCallbacks JvmEvents::callbacks() {
    jvmtiEventCallbacks on{};
    on.SampledObjectAlloc = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject object, jclass type, jlong bytes) {
        the_events->on_allocation(*jni, object, type, bytes);
    };
    on.GarbageCollectionStart = [](jvmtiEnv*) { the_events->collections_.on_pause_begin(); };
    on.GarbageCollectionFinish = [](jvmtiEnv*) {
        the_events->collections_.on_pause_end();
        if (HotSpotMemory* memory = the_events->runtime_.memory()) memory->on_pause_end();
        the_events->recorder_->on_collection();
    };
    on.MonitorContendedEnter = [](jvmtiEnv*, JNIEnv*, jthread, jobject) { the_events->on_lock_wanted(); };
    on.MonitorContendedEntered = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject lock) {
        the_events->on_lock_taken(*jni, lock);
    };
    on.Exception = [](jvmtiEnv*, JNIEnv* jni, jthread, jmethodID, jlocation, jobject exception, jmethodID, jlocation) {
        the_events->on_throw(*jni, exception);
    };
    return on;
}

void JvmEvents::set_up() {
    if (vm_.GetEnv(reinterpret_cast<void**>(&jvmti_), JVMTI_VERSION_1_0) != JNI_OK) return;
    stacks_.emplace(runtime_.frame_reader(), runtime_.threads());
    OpenJ9* openj9 = runtime_.openj9();
    if (openj9 != nullptr) {
        heap_sampler_ = &openj9->heap_sampler;
    } else {
        heap_sampler_ =
            &hotspot_sampler_.emplace(*jvmti_, runtime_.structs(), runtime_.threads(), runtime_.jdk_release());
    }
    const jvmtiEventCallbacks on = callbacks();
    if (openj9 != nullptr) {
        jvmti_->SetEventCallbacks(&on, sizeof on);
        return;
    }
    VirtualSwitches::set_callbacks(*jvmti_, on, [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
        if (JvmWaits* waits = the_events->waits_) waits->of_virtual.on_end(*jni, thread);
    });
}

void JvmEvents::prepare(sampler::Recorder& recorder, const recording::EventSettings& settings, int64_t interval_ns,
                        bool is_timed) {
    the_events = this;
    recorder_ = &recorder;
    if (jvmti_ == nullptr) set_up();
    if (jvmti_ == nullptr) return;
    settings_ = settings;
    interval_ = interval_ns;
    reported_ = false;
    if (const OpenJ9* openj9 = runtime_.openj9()) leave_out_for_openj9(*openj9, is_timed);
    prepare_allocation();
    require(bit_of(Event::live), {.can_generate_garbage_collection_events = 1},
            "this JVM does not report its collections");
    require(bit_of(Event::lock), {.can_generate_monitor_events = 1}, "this JVM does not report contention");
    const jvmtiCapabilities monitors{.can_generate_monitor_events = 1};
    if (settings_.has(Event::wall)) jvmti_->AddCapabilities(&monitors);
    hooks_exceptions_ = (settings_.events & recording::exceptions_as_made) != 0;
    if (hooks_exceptions_) return;  // this capability alone makes every throw slower
    require(bit_of(Event::exception), {.can_generate_exception_events = 1},
            "a JVM reports exceptions only to an agent that it starts with; "
            "--exceptions-as-made needs no such report");
}

// Merely being able to see these events changes what its JIT does, from start to end.
void JvmEvents::leave_out_for_openj9(const OpenJ9& openj9, bool is_timed) {
    if ((settings_.events & recording::exceptions_as_made) != 0) settings_.events &= ~bit_of(Event::exception);
    if (!openj9.is_known()) leave_out(allocation_events | bit_of(Event::malloc), "perfgap does not know this OpenJ9");
    if (is_timed && openj9.settings.has_osr_safe_points()) {
        leave_out(allocation_events,
                  "OpenJ9 would be timed with other compiled code; "
                  "-XX:-OSRSafePoint asks for that code");
    }
}

void JvmEvents::prepare_allocation() {
    if (runtime_.jdk_release() < 11) leave_out(allocation_events, "they need JDK 11 or later");
    require(allocation_events, {.can_generate_sampled_object_alloc_events = 1},
            runtime_.openj9() == nullptr ? "another agent is using this JVM's allocation sampler"
                                         : "OpenJ9 samples objects only for one agent, which it must "
                                           "start with, and never under metronome");
}

void JvmEvents::leave_out(uint32_t events, const std::string& why) {
    if ((settings_.events & events) != 0) unwritten_problems_.push_back(recording::not_recorded(events, why));
    settings_.events &= ~events;
}

void JvmEvents::require(uint32_t events, const jvmtiCapabilities& capabilities, const std::string& otherwise) {
    if ((settings_.events & events) != 0 && jvmti_->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE)
        leave_out(events, otherwise);
}

void JvmEvents::begin_following_objects() {
    if (const OpenJ9* openj9 = runtime_.openj9()) return collections_.begin(openj9->pauses);
    const Flags flags = read_flags(runtime_.structs());
    collections_.begin(collector_name(flags), runtime_.perf_counters());
    if (collections_.misses_full_collections()) {
        unwritten_problems_.emplace_back(
            "ages are too low, and objects that never move stay at age 0, because full collections cannot be "
            "told from others under -XX:-UsePerfData or CMS");
    }
    if (std::ranges::count(flags, Flags::value_type("ShenandoahGCMode", "generational")) > 0) {
        unwritten_problems_.emplace_back(
            "old objects age in young collections too under generational Shenandoah, and may be dead");
    }
}

void JvmEvents::watch_direct_memory() {
    hook_direct_memory([](uintptr_t address) {
        if (OffHeap* off_heap = the_events != nullptr ? the_events->off_heap_.load() : nullptr)
            off_heap->on_freed(address);
    });
}

void JvmEvents::begin_following_off_heap() {
    OffHeap* off_heap = off_heap_;
    if (off_heap == nullptr) off_heap = new OffHeap(runtime_.threads(), *stacks_, recorder_->queue());
    off_heap->begin(settings_);
    off_heap_ = off_heap;
    report_definitions(
        [](JNIEnv& env, jclass defined, uint64_t bytes) { the_events->on_class_defined(env, defined, bytes); });
    if (!direct_memory_is_hooked()) {
        unwritten_problems_.push_back(
            recording::not_recorded(bit_of(Event::direct), "it needs an agent that the JVM starts with"));
    }
}

void JvmEvents::on_end_of_program() {
    if (!flowing_ || !collects_at_exit_ || !recorder_->begin_last_collection()) return;
    collect_whole_heap();
    recorder_->end_last_collection();
}

void JvmEvents::collect_whole_heap() {
    JNIEnv* jni = follows_objects() ? runtime_.attached_jni() : nullptr;
    if (jni == nullptr) return;
    collections_.collect_whole_heap(*jvmti_);
    if (HotSpotMemory* memory = runtime_.memory()) memory->on_heap_collected();
    if (direct_memory_is_hooked() || gives_malloc()) await_cleaners(*jni);
}

void JvmEvents::on_initialised(JNIEnv& jni, bool before_program) {
    if (settings_.events == 0 && unwritten_problems_.empty()) return;
    if (settings_.has(Event::live)) begin_following_objects();
    if (settings_.has(Event::live) && runtime_.openj9() == nullptr) begin_following_off_heap();
    collects_at_exit_ = settings_.has(Event::live) && before_program;
    if (collects_at_exit_) watch_for_end_of_program(vm_, jni, [] { the_events->on_end_of_program(); });
    if (settings_.has(Event::lock) || settings_.has(Event::wall)) begin_following_waits(jni, before_program);
    if (settings_.has(Event::exception) && hooks_exceptions_ && !hook_exceptions())
        leave_out(bit_of(Event::exception), "perfgap does not know this JDK");
    if (settings_.has(Event::live)) follow_collections(JVMTI_ENABLE);
    if (settings_.has(Event::live)) collections_.take(jni);  // so that even the first cycle finds a canary
    switch_sampling(recorder_->queue().is_open());
    flowing_ = true;
}

uint64_t JvmEvents::on_thread_create() {
    JvmWaits* waits = waits_;
    uint64_t key = waits != nullptr ? waits->platform.on_thread_create() : 0;
    if (OffHeap* off_heap = follows_objects() ? off_heap_.load() : nullptr) {
        if (key == 0) key = recorder_->queue().new_wake_key();
        off_heap->on_thread_create(key);
    }
    return key;
}

void JvmEvents::on_thread_start(JNIEnv& jni, jthread thread, uint64_t word_of_creator) {
    if (JvmWaits* waits = waits_) waits->platform.on_thread_start(word_of_creator);
    if (OffHeap* off_heap = follows_objects() && word_of_creator != 0 ? off_heap_.load() : nullptr) {
        const std::string type = name_of_class(*jvmti_, jni.GetObjectClass(thread));
        off_heap->on_thread_start(word_of_creator, std::string_view(type).substr(0, longest_type_name));
    }
}

void JvmEvents::on_thread_end() {
    if (JvmWaits* waits = waits_) waits->platform.on_thread_end();
    if (OffHeap* off_heap = off_heap_) off_heap->on_thread_end();
    runtime_.waiters().remove_current();
}

// The JVM samples from a thread's next allocation buffer on. At short intervals, the rest of this one would be missed.
void JvmEvents::use_up_allocation_buffer(JNIEnv& jni) {
    const bool samples = flowing_ && (settings_.events & allocation_events) != 0;
    is_filling_buffer = samples && settings_.alloc_interval < recording::default_alloc_interval;
    for (int i = 0; is_filling_buffer && i < 1'000'000 && !jni.ExceptionCheck(); ++i) {
        jni.DeleteLocalRef(jni.NewByteArray(240));
    }
    jni.ExceptionClear();
    is_filling_buffer = false;
}

void JvmEvents::follow_collections(jvmtiEventMode mode) {
    jvmti_->SetEventNotificationMode(mode, JVMTI_EVENT_GARBAGE_COLLECTION_START, nullptr);
    jvmti_->SetEventNotificationMode(mode, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, nullptr);
}

// A server is timed while its recording is paused, so the JVM must report nothing then.
void JvmEvents::switch_sampling(bool on) {
    if (std::exchange(sampling_, on) == on) return;
    const bool allocations = (settings_.events & allocation_events) != 0;
    if (allocations && on && hotspot_sampler_) hotspot_sampler_->set_pace(settings_);
    if (allocations && on) heap_sampler_->begin(*jvmti_, settings_.alloc_interval);
    const bool monitors = settings_.has(Event::lock) || follows_waits();
    const std::array<std::pair<bool, jvmtiEvent>, 4> needed{{
        {allocations, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC},
        {monitors, JVMTI_EVENT_MONITOR_CONTENDED_ENTERED},
        {monitors, JVMTI_EVENT_MONITOR_CONTENDED_ENTER},
        {settings_.has(Event::exception) && !hooks_exceptions_, JVMTI_EVENT_EXCEPTION},
    }};
    for (const auto& [wanted, event] : needed) {
        if (wanted) jvmti_->SetEventNotificationMode(on ? JVMTI_ENABLE : JVMTI_DISABLE, event, nullptr);
    }
    if (allocations && !on) heap_sampler_->end(*jvmti_);
    if (on) began_ = sampler::now();
    if (settings_.has(Event::lock) || settings_.has(Event::wall)) switch_waits(on);
    static constexpr HookHandlers handlers{
        .on_park_begins = [] { the_events->on_park_begins(); },
        .on_park_ended = [](JNIEnv& jni, int64_t since) { the_events->on_park_ended(jni, since); },
        .on_exception_made =
            [](JNIEnv& jni, jobject exception) {
                if (the_events->hooks_exceptions_) the_events->on_throw(jni, exception);
            },
        .on_memory_allocated =
            [](uintptr_t address, uint64_t bytes) {
                if (OffHeap* off_heap = the_events->follows_objects() ? the_events->off_heap_.load() : nullptr)
                    off_heap->on_allocated(*the_events->jvmti_, address, bytes);
            }};
    set_hook_handlers(on ? &handlers : nullptr);
}

void JvmEvents::rest() {
    flowing_ = false;
    writers_jni_ = runtime_.attached_jni();
    if (jvmti_ == nullptr) return;
    switch_sampling(false);
    report_blocking_calls(nullptr);
    report_definitions(nullptr);
    waits_ = nullptr;
    if (settings_.has(Event::live)) follow_collections(JVMTI_DISABLE);
    if ((settings_.events & allocation_events) != 0) {
        // Only one agent at a time can have the sampler.
        const jvmtiCapabilities sampler{.can_generate_sampled_object_alloc_events = 1};
        jvmti_->RelinquishCapabilities(&sampler);
    }
    if (writers_jni_ != nullptr) collections_.end(*writers_jni_);
    settings_.events = 0;
    unwritten_problems_.clear();
}

void JvmEvents::on_allocation(JNIEnv& jni, jobject object, jclass type, uint64_t bytes) {
    const double chance = heap_sampler_->on_report(jni, object, bytes);
    if (std::exchange(is_filling_buffer, false) || !flowing_) return;
    if (chance > 0) take_sample(Event::alloc, bytes, chance, jni, type, settings_.has(Event::live) ? object : nullptr);
}

// What the JVM keeps of a class is about as large as its file, and a part that every class has.
void JvmEvents::on_class_defined(JNIEnv& jni, jclass defined, uint64_t file_bytes) {
    constexpr uint64_t bytes_of_any_class = 1024;
    const double chance = class_limit_.chance_at(sampler::now());
    jobject loader = nullptr;
    if (!follows_objects() || !random_.happens(chance) || jni.PushLocalFrame(4) != JNI_OK) return;
    if (jvmti_->GetClassLoader(defined, &loader) == JVMTI_ERROR_NONE && loader != nullptr)
        take_sample(Event::classes, file_bytes + bytes_of_any_class, chance, jni, jni.GetObjectClass(loader), defined);
    jni.PopLocalFrame(nullptr);
}

void JvmEvents::on_throw(JNIEnv& jni, jobject exception) {
    if (!settings_.has(Event::exception)) return;  // a hook outlives its recording
    const double chance = throw_limit_.chance_at(sampler::now());
    if (random_.happens(chance)) take_sample(Event::exception, 1, chance, jni, jni.GetObjectClass(exception));
}

void JvmEvents::take_sample(Event event, uint64_t amount, double chance, JNIEnv& jni, jclass type, jobject followed) {
    if (cached_tid == 0) cached_tid = sampler::current_tid();
    if (!recorder_->queue().is_open() || JvmRuntime::is_agent_thread(cached_tid)) return;
    const auto room = std::make_unique_for_overwrite<JavaFrames>();
    const std::span<sampler::RawFrame> frames = stacks_->of_current_thread(*jvmti_, *room);
    runtime_.adopt_frames(frames);
    const std::string type_name = type != nullptr ? name_of_class(*jvmti_, type) : "";
    sampler::RawSample sample{.weight = amount, .chance = chance, .tid = cached_tid, .event = event};
    // The object is born last, because no collection could free it while this event holds it.
    jweak reference = followed != nullptr ? jni.NewWeakGlobalRef(followed) : nullptr;
    if (reference != nullptr)
        sample.object = {reinterpret_cast<uintptr_t>(reference), collections_.address_of(reference)};
    sample.time = sampler::now();
    if (!recorder_->queue().push(sample, frames, std::string_view(type_name).substr(0, longest_type_name)) &&
        reference != nullptr) {
        jni.DeleteWeakGlobalRef(reference);
    }
}

void JvmEvents::report(recording::Writer& writer) {
    writers_jni_ = runtime_.attached_jni();
    if (!flowing_) return;
    if (writers_jni_ != nullptr) switch_sampling(recorder_->queue().is_open());
    if (JvmWaits* waits = waits_) waits->platform.cut_long();
    if (stacks_->has_lost_trust() && !std::exchange(warned_of_stacks_, true)) {
        writer.warning("perfgap's quick stack reader disagreed with this JVM, so the JVM's slower one took over");
    }
    if (std::exchange(reported_, true)) return;
    for (const std::string& problem : std::exchange(unwritten_problems_, {})) writer.warning(problem);
    std::string events;
    for (size_t i = 0; i < recording::event_kinds.size(); ++i) {
        if (settings_.has(static_cast<Event>(i)))
            events.append(events.empty() ? "" : ",").append(recording::event_kinds[i].name);
    }
    writer.property(recording::property::events, events);
}

void JvmEvents::set_headway(double share) {
    if (flowing_ && hotspot_sampler_) hotspot_sampler_->set_headway(share);
}

std::vector<sampler::Collection> JvmEvents::take_collections() {
    if (writers_jni_ == nullptr) return {};
    return collections_.take(*writers_jni_);
}

std::optional<uintptr_t> JvmEvents::find(uintptr_t handle) {
    return collections_.find(*writers_jni_, reinterpret_cast<jweak>(handle));
}

void JvmEvents::release(uintptr_t handle) {
    if (writers_jni_ != nullptr) writers_jni_->DeleteWeakGlobalRef(reinterpret_cast<jweak>(handle));
}

}  // namespace perfgap::jvm
