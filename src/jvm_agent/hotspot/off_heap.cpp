#include "jvm_agent/hotspot/off_heap.h"

#include <algorithm>

#include "sampler/memory/mappings.h"

namespace perfgap::jvm {
namespace {

// The JVM's own threads never come for theirs.
constexpr size_t most_starters = 1024;

}  // namespace

void OffHeap::begin(const recording::EventSettings& settings) { pace_.begin(settings, sampler::now()); }

void OffHeap::push(sampler::RawSample sample, std::span<const sampler::RawFrame> frames, std::string_view type,
                   Handle block) {
    sample.time = sampler::now();
    sample.object.handle = new_handle(std::move(block));
    if (!queue_.push(sample, frames, type)) sampler::release_block(sample.object.handle);
}

void OffHeap::on_allocated(jvmtiEnv& jvmti, uintptr_t address, uint64_t bytes) {
    const uint64_t interval = pace_.interval();
    const double chance = sampler::chance_of_object(bytes, interval);
    if (!queue_.is_open() || !random_.happens(chance)) return;
    pace_.add(sampler::now(), interval);
    const auto block = std::make_shared<sampler::HeldBlock>();
    end_block(buffers_.add(address, block));
    const auto room = std::make_unique_for_overwrite<JavaFrames>();
    push({.weight = bytes, .chance = chance, .tid = sampler::current_tid(), .event = sampler::Event::direct},
         stacks_.of_current_thread(jvmti, *room), "[direct memory]", block);
}

void OffHeap::on_thread_create(uint64_t key) {
    const uintptr_t starter = threads_.current();
    if (!queue_.is_open() || threads_.jni_of(starter) == nullptr) return;
    const double chance = thread_limit_.chance_at(sampler::now());
    if (!random_.happens(chance)) return;
    const auto room = std::make_unique_for_overwrite<JavaFrames>();
    const std::span<const sampler::RawFrame> frames = stacks_.from_anchor(starter, *room);
    const std::lock_guard lock(mutex_);
    if (starters_.size() >= most_starters) starters_.erase(starters_.begin());
    starters_[key] = {{.chance = chance, .tid = sampler::current_tid(), .event = sampler::Event::threads},
                      {frames.begin(), frames.end()}};
}

void OffHeap::on_thread_start(uint64_t key, std::string_view type) {
    std::unique_lock lock(mutex_);
    auto starter = starters_.extract(key);
    lock.unlock();
    if (starter.empty()) return;
    const auto block = std::make_shared<sampler::HeldBlock>();
    block->stack = threads_.stack_of(threads_.current());
    end_block(started_.add(sampler::current_tid(), block));
    starter.mapped().sample.weight =
        std::max<uint64_t>(sampler::resident_bytes({block->stack.low, block->stack.high}), getpagesize());
    push(starter.mapped().sample, starter.mapped().frames, type, block);
}

void OffHeap::on_thread_end() { end_block(started_.take(sampler::current_tid())); }

// What Reference.waitForReferenceProcessing asks, but with a deadline. Several times in a row, because the flag is set
// a moment after the list is taken.
void await_cleaners(JNIEnv& jni) {
    constexpr int enough_quiet_looks = 3;
    if (jni.ExceptionCheck()) return;
    jclass type = jni.FindClass("java/lang/ref/Reference");
    jmethodID has_pending = type != nullptr ? jni.GetStaticMethodID(type, "hasReferencePendingList", "()Z") : nullptr;
    jfieldID is_active = has_pending != nullptr ? jni.GetStaticFieldID(type, "processPendingActive", "Z") : nullptr;
    const int64_t deadline = sampler::now() + 2'000'000'000;
    for (int quiet = 0; is_active != nullptr && quiet < enough_quiet_looks && sampler::now() < deadline; usleep(1000)) {
        const bool is_pending = jni.CallStaticBooleanMethod(type, has_pending) == JNI_TRUE;
        if (jni.ExceptionCheck()) break;
        quiet = is_pending || jni.GetStaticBooleanField(type, is_active) == JNI_TRUE ? 0 : quiet + 1;
    }
    jni.ExceptionClear();
    jni.DeleteLocalRef(type);
}

}  // namespace perfgap::jvm
