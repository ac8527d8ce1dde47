#include "ruby_agent/native_frames.h"

#include <algorithm>

#include "ruby_agent/blocking_calls.h"
#include "sampler/host/runtime_calls.h"

namespace perfgap::ruby {

sampler::LoadedLibrary ruby_library() { return *sampler::library_at(reinterpret_cast<uintptr_t>(rb.profile_frames)); }

// Both compilers are written in Rust, whose symbols spell the name of the crate after its length.
bool NativeFrames::is_compiler(uintptr_t address) {
    if (!symbols_ || !ruby_.holds(address)) return false;
    const std::string_view name = symbols_->find(address - ruby_.base);
    return name.find("4yjit") != std::string_view::npos || name.find("4zjit") != std::string_view::npos;
}

bool NativeFrames::is_profiler(uintptr_t address) const {
    return agent_.holds(address) && !sampler::stands_in_for_loader(address);
}

void NativeFrames::simplify(Stack& stack) {
    const auto is_native = [](const RawFrame& frame) { return frame.kind == FrameKind::native; };
    std::erase_if(stack, [&](const RawFrame& frame) { return is_native(frame) && relays_call(frame.address); });
    const auto first = std::ranges::find_if(stack, is_native);
    const auto end = std::find_if_not(first, stack.end(), is_native);
    if (first == end) return;
    const auto find = [&](auto holds) {
        return std::find_if(first, end, [&](const RawFrame& frame) { return holds(frame.address); });
    };
    const auto replace_by = [&](Label label) { stack.insert(stack.erase(first, end), frame_of(label)); };
    const auto in_ruby =
        find([&](uintptr_t address) { return ruby_.holds(address) || sampler::stands_in_for_loader(address); });

    if (end != stack.end() && in_ruby != first && first->address != 0 && !sampler::library_at(first->address)) {
        if (!symbols_) symbols_.emplace(ruby_);
        end->tier = 1;
        stack.erase(first, end);
    } else if (find([&](uintptr_t address) { return is_profiler(address); }) != end) {
        replace_by(Label::profiler);
    } else if (end != stack.end() && *end == frame_of(Label::gc)) {
        stack.erase(first, end);
    } else if (find([&](uintptr_t address) { return is_compiler(address); }) != end) {
        replace_by(Label::compiler);
    } else if (end == stack.end() && in_ruby != end) {
        stack.insert(stack.erase(in_ruby, end), frame_of(Label::vm));
    } else {
        stack.erase(in_ruby, end);
    }
}

}  // namespace perfgap::ruby
