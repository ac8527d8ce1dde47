#pragma once

#include <ucontext.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "recording/format.h"
#include "sampler/memory/owners.h"

namespace perfgap::recording {
class Writer;
}

namespace perfgap::sampler {

using recording::Event;
using recording::FrameKind;
using recording::ThreadRole;
using recording::WaitKind;

// A frame as the signal handler finds it; it gets its name later. Native and kernel frames hold an instruction's
// address, or 0 if it is unknown. The runtime gives `address` and `position` their meaning for the other kinds.
struct RawFrame {
    int32_t position;
    FrameKind kind;
    uint8_t tier;
    uintptr_t address;

    bool operator==(const RawFrame&) const = default;
};

inline constexpr size_t max_native_frames = 256, max_managed_frames = 2048;
inline constexpr size_t max_stack_frames = max_native_frames + max_managed_frames + 8;

struct StackBounds {
    uintptr_t low = 0, high = 0;  // both 0 if unknown

    bool holds_word(uintptr_t address) const {
        return address >= low && address < high && address % sizeof(uintptr_t) == 0;
    }
};

struct Walk {
    size_t frames = 0;
    uintptr_t generated_pc = 0;  // if the thread was in generated code
};

struct RawSample;
class SampleBuffers;
using SampleVisitor = std::function<void(const RawSample&, std::span<const RawFrame>)>;

// What the sampler needs from a language's virtual machine.
class RuntimeAdapter {
public:
    // These two run in a signal handler, on the sampled thread. Frames go leaf first.
    virtual Walk walk_stack(const ucontext_t& context, StackBounds stack,
                            std::span<RawFrame, max_stack_frames> out) = 0;
    virtual ThreadRole role_of_current_thread(std::string_view name) = 0;

    // The number of the virtual thread or fiber that the caller is running, if its waits are recorded, or else 0.
    // In a signal handler too.
    virtual uint64_t current_virtual_thread(pid_t) { return 0; }

    // These two run on one thread at a time. `report` precedes the frames of each chunk; it adds what the runtime has
    // learnt since the last, and its counters. The runtime must not keep the writer's ids from one chunk to the next.
    virtual void report(recording::Writer& writer) = 0;
    virtual uint32_t write_frame(const RawFrame& frame, recording::Writer& writer) = 0;

    // Any address in the library from which the virtual machine asks the system for memory.
    virtual uintptr_t address_in_library() const { return 0; }

    // Empty if its memory cannot be divided, or not yet. For the same thread.
    virtual std::optional<RuntimeMemory> describe_memory() { return std::nullopt; }

    // Grows whenever the addresses of its frames may have come to mean other methods. For the same thread.
    virtual uint64_t methods_unloaded() { return 0; }

    // The name of the sample's thread, where the runtime knows more than the kernel. For the same thread, and valid
    // until the next call. It also names virtual threads, which must share a few names.
    virtual std::string_view thread_name(const RawSample& sample);

    // Visits the CPU samples whose frames can be named by now. For one thread at a time.
    virtual void drain(SampleBuffers& buffers, const SampleVisitor& visit);

    // Whether `on_tick` should be called in a signal handler whenever a scheduler tick finds a thread running.
    virtual bool wants_ticks() const { return false; }
    virtual void on_tick(const ucontext_t&) {}

    // For work that cannot wait for the next chunk, on the thread that writes. Returns when it is next due.
    virtual int64_t look_around() { return INT64_MAX; }

    // The recording is over and the process goes on, so the runtime should cost it as little as it can.
    virtual void rest() {}

    // The last thing that the agent's thread does, if it is dismissed.
    virtual void leave() {}

protected:
    ~RuntimeAdapter() = default;
};

}  // namespace perfgap::sampler
