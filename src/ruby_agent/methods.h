#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "recording/writer.h"
#include "ruby_agent/vm.h"
#include "sampler/runtime_adapter.h"

namespace perfgap::ruby {

using sampler::FrameKind;
using sampler::RawFrame;
using Stack = std::vector<RawFrame>;

inline constexpr size_t max_ruby_frames = 1024;

// Labels that belong to no method.
enum class Label : uint32_t { unknown, truncated, vm, gc, compiler, profiler };

constexpr RawFrame frame_of(Label label) {
    return {.kind = FrameKind::ruby_vm, .address = static_cast<uintptr_t>(label)};
}

// Reads the current thread's Ruby frames into the start of `room`, leaf first, and uses the rest as scratch.
// Safe in a signal handler, under a guard.
inline constexpr size_t room_for_ruby_frames = 2 * max_ruby_frames;
size_t read_ruby_frames(std::span<RawFrame, room_for_ruby_frames> room);

// Gives Ruby frames their names. Only a thread that holds the VM lock may ask Ruby for a name, and that allocates. So
// a frame's address is in turn Ruby's object, a place in this table, which keeps that object alive, and a label.
class Methods {
public:
    Methods();

    // These three allocate no Ruby objects. Frames of other kinds stay as they are.
    void hold(std::span<RawFrame> frames);
    Stack hold_stack(VmThread thread = 0);  // 0 is the caller
    void mark() const;

    // Names all that is held. A collection may come in between and hold more.
    void name_all();
    // After `name_all`.
    void resolve(Stack& held) const;
    // When no stack is held. Lets go now and then, so that classes and evaluated code can be freed.
    void loosen();

    // The name that profiles give one of Ruby's frames. It allocates.
    static std::string symbol_of(Value frame) { return ask_for_name(frame).symbol; }

    // From any thread.
    std::string_view symbol(const RawFrame& resolved);
    uint32_t write(const RawFrame& resolved, recording::Writer& writer);

private:
    struct Name {
        std::string symbol, file;  // no file: it is written in C or built into the VM

        auto operator<=>(const Name&) const = default;
    };
    struct Held {
        Value object = 0;
        RawFrame resolved = frame_of(Label::unknown);
    };
    struct Hash {
        size_t operator()(Value value) const { return recording::scramble(value); }
    };

    static Name ask_for_name(Value frame);
    RawFrame label(Name name);

    std::vector<Held> held_;
    tsl::robin_map<Value, uint32_t, Hash> places_;
    size_t named_ = 0;
    int64_t loosened_ = 0;
    Stack room_ = Stack(room_for_ruby_frames);

    std::mutex mutex_;  // for the two below
    std::map<Name, uint32_t> labels_;
    std::vector<const Name*> names_;
};

}  // namespace perfgap::ruby
