#include "jvm_agent/event_stacks.h"

#include <algorithm>
#include <memory>

#include "sampler/host/signals.h"
#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::FrameKind;
using sampler::RawFrame;

namespace {

// In the same order, with others between.
bool is_within(std::span<const RawFrame> part, std::span<const RawFrame> whole) {
    auto next = part.begin();
    for (const RawFrame& frame : whole) next += next != part.end() && *next == frame ? 1 : 0;
    return next == part.end() || whole.back().position == truncated_frames;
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
    if (static_cast<size_t>(count) == room.size()) room.back() = {truncated_frames, FrameKind::java};
    return {room.data(), static_cast<size_t>(count)};
}

FrameReader::Reading EventStacks::read(uintptr_t thread, std::span<RawFrame> room) const {
    FrameReader::Reading reading;
    if (thread != 0 && reader_.knows_this_jvm())
        sampler::run_guarded([&] { reading = reader_.from_anchor({thread, threads_.stack_of(thread), room}); });
    // How a frame ran says nothing about an event, and would split its stack into many.
    for (RawFrame& frame : room.first(reading.frames)) frame = {frame.position, FrameKind::java, 0, frame.address};
    return reading;
}

std::span<RawFrame> EventStacks::from_anchor(uintptr_t thread, std::span<RawFrame> room) const {
    return room.first(read(thread, room).frames);
}

std::span<RawFrame> EventStacks::of_current_thread(jvmtiEnv& jvmti, JavaFrames& room) {
    const FrameReader::Reading reading = read(trusted_ ? threads_.current() : 0, room);
    const std::span<RawFrame> frames(room.data(), reading.frames);
    if (frames.empty() || frames.back().position == unknown_java_frames) return ask_for_stack(jvmti, nullptr, room);
    const uint64_t number = reads_.fetch_add(1, std::memory_order_relaxed);
    if (number >= 64 && number % 256 != 0) return frames;

    const auto other_room = std::make_unique_for_overwrite<JavaFrames>();
    const std::span<RawFrame> asked = ask_for_stack(jvmti, nullptr, *other_room);
    // JVMTI hides the frames that mount a virtual thread.
    const bool agree = reading.on_virtual_thread ? is_within(asked, frames) : std::ranges::equal(frames, asked);
    if (asked.empty() || agree) return frames;
    trusted_ = false;
    return {room.data(), std::ranges::copy(asked, room.data()).out};
}

}  // namespace perfgap::jvm
