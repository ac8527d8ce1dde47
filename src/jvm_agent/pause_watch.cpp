#include "jvm_agent/pause_watch.h"

#include <list>
#include <memory>
#include <utility>

#include "jvm_agent/event_stacks.h"
#include "jvm_agent/hotspot/safepoints.h"
#include "jvm_agent/libjava.h"

namespace perfgap::jvm {
namespace {

constexpr std::string_view explicit_collection = "System.gc()";

struct PauseWatch {
    JvmRuntime& runtime;
    jvmtiEnv& jvmti;
    sampler::Recorder& recorder;
    void (*collect)() = nullptr;
    std::atomic<bool> goes_by_events = false;  // which others may have asked for
    std::atomic<int64_t> collection_began = 0;

    std::mutex mutex;
    std::list<sampler::RawPause> requests;  // of the threads that are within System.gc, the oldest first
};

std::atomic<PauseWatch*> pause_watch = nullptr;

// An empty cause is unknown.
void add_pause(Safepoint safepoint) {
    PauseWatch& watch = *pause_watch;
    sampler::RawPause pause;
    if (safepoint.cause == explicit_collection || safepoint.cause.empty()) {
        const std::lock_guard lock(watch.mutex);
        if (!watch.requests.empty()) pause = watch.requests.front();
    }
    pause.begin = safepoint.begin;
    pause.end = safepoint.end;
    pause.is_collection = safepoint.is_collection;
    if (pause.cause.empty()) pause.cause = safepoint.cause.empty() ? "collection" : std::move(safepoint.cause);
    watch.recorder.pauses().add(std::move(pause));
}

sampler::RawPause request_of_caller(PauseWatch& watch) {
    sampler::RawPause request{.cause = std::string(explicit_collection)};
    if (!watch.recorder.takes_samples()) return request;
    const pid_t tid = sampler::current_tid();
    request.asker = {.time = sampler::now(),
                     .virtual_thread = watch.runtime.current_virtual_thread(tid),
                     .tid = tid,
                     .thread_name = sampler::current_thread_name()};
    const auto room = std::make_unique_for_overwrite<JavaFrames>();
    const std::span<sampler::RawFrame> frames = ask_for_stack(watch.jvmti, nullptr, *room);
    watch.runtime.adopt_frames(frames);
    request.frames.assign(frames.begin(), frames.end());
    return request;
}

}  // namespace

extern "C" JNIEXPORT void perfgap_wrapped_gc() {
    PauseWatch& watch = *pause_watch;
    sampler::RawPause request = request_of_caller(watch);
    std::unique_lock lock(watch.mutex);
    const auto place = watch.requests.insert(watch.requests.end(), std::move(request));
    lock.unlock();
    watch.collect();
    lock.lock();
    watch.requests.erase(place);
}

void watch_pauses(JvmRuntime& runtime, jvmtiEnv& jvmti, sampler::Recorder& recorder) {
    if (pause_watch != nullptr) return;
    auto* watch = new PauseWatch{runtime, jvmti, recorder};
    pause_watch = watch;
    recorder.pauses().announce();
    wrap_call_of_libjava("JVM_GC", perfgap_wrapped_gc, watch->collect);
    watch->goes_by_events = runtime.openj9() != nullptr;
    if (runtime.openj9() != nullptr) return;  // its collections are followed from its start
    if (runtime.jdk_release() < 17 || !watch_safepoints(runtime.perf_counters(), add_pause))
        watch->goes_by_events = ask_for_collection_events(jvmti);
}

bool ask_for_collection_events(jvmtiEnv& jvmti) {
    const jvmtiCapabilities capabilities{.can_generate_garbage_collection_events = 1};
    if (jvmti.AddCapabilities(&capabilities) != JVMTI_ERROR_NONE) return false;
    for (const jvmtiEvent event : {JVMTI_EVENT_GARBAGE_COLLECTION_START, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH}) {
        jvmti.SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
    }
    return true;
}

void on_collection_begin() {
    if (PauseWatch* watch = pause_watch; watch != nullptr && watch->goes_by_events)
        watch->collection_began = sampler::now();
}

void on_collection_end() {
    PauseWatch* watch = pause_watch;
    const int64_t began = watch != nullptr ? watch->collection_began.exchange(0) : 0;
    if (began != 0) add_pause({.begin = began, .end = sampler::now(), .is_collection = true});
}

}  // namespace perfgap::jvm
