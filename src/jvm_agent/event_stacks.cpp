#include "jvm_agent/event_stacks.h"

#include <algorithm>
#include <memory>

#include "jvm_agent/java_stacks.h"
#include "sampler/signals.h"
#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::FrameKind;
using sampler::RawFrame;

namespace {

std::span<RawFrame> mark_if_cut(JavaFrames& room, size_t count) {
    if (count == room.size()) room.back() = {truncated_frames, FrameKind::java};
    return {room.data(), count};
}

}  // namespace

std::span<RawFrame> ask_for_stack(jvmtiEnv& jvmti, jthread thread, JavaFrames& room) {
    static_assert(sizeof(jvmtiFrameInfo) == sizeof(RawFrame), "they are converted in place");
    jint count = 0;
    auto* found = reinterpret_cast<jvmtiFrameInfo*>(room.data());
    if (jvmti.GetStackTrace(thread, 0, static_cast<jint>(room.size()), found, &count) != JVMTI_ERROR_NONE) return {};
    for (RawFrame& frame : std::span(room.data(), count)) {
        const auto info = sampler::load<jvmtiFrameInfo>(reinterpret_cast<uintptr_t>(&frame));
        frame = {static_cast<int32_t>(info.location), FrameKind::java, 0, reinterpret_cast<uintptr_t>(info.method)};
    }
    return mark_if_cut(room, count);
}

std::span<RawFrame> EventStacks::of_current_thread(jvmtiEnv& jvmti, JavaFrames& room) {
    const uintptr_t thread = threads_.current();
    std::optional<size_t> count;
    if (trusted_ && !sampler::run_guarded([&] { count = reader_.read(thread, threads_.stack_of(thread), room); })) {
        trusted_ = false;
    }
    if (!count) return ask_for_stack(jvmti, nullptr, room);
    const std::span<RawFrame> frames = mark_if_cut(room, *count);
    const uint64_t read = reads_.fetch_add(1, std::memory_order_relaxed);
    if (read >= 64 && read % 256 != 0) return frames;

    const auto other_room = std::make_unique_for_overwrite<JavaFrames>();
    const std::span<RawFrame> asked = ask_for_stack(jvmti, nullptr, *other_room);
    if (asked.empty() || std::ranges::equal(frames, asked)) return frames;
    trusted_ = false;
    return {room.data(), std::ranges::copy(asked, room.data()).out};
}

}  // namespace perfgap::jvm
