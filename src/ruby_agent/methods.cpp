#include "ruby_agent/methods.h"

#include "recording/ruby_files.h"
#include "sampler/host/signals.h"
#include "sampler/system.h"

namespace perfgap::ruby {
namespace {

constexpr size_t max_labels = 250'000;
constexpr int64_t longest_hold = 1'000'000'000;

template <typename AskRuby>
size_t read_frames(std::span<RawFrame, room_for_ruby_frames> room, const AskRuby& ask) {
    constexpr int limit = max_ruby_frames - 1;
    auto* objects = reinterpret_cast<Value*>(room.data() + max_ruby_frames);
    auto* lines = reinterpret_cast<int*>(objects + max_ruby_frames);
    size_t count = ask(limit, objects, lines);
    for (size_t i = 0; i < count; ++i) room[i] = {.position = lines[i], .kind = FrameKind::ruby, .address = objects[i]};
    if (count == limit) room[count++] = frame_of(Label::truncated);
    return count;
}

}  // namespace

size_t read_ruby_frames(std::span<RawFrame, room_for_ruby_frames> room) {
    return read_frames(room, [](auto... arguments) { return rb.profile_frames(0, arguments...); });
}

Methods::Methods() {
    namespace names = recording::ruby_frames;
    for (const std::string_view symbol : std::initializer_list<std::string_view>{
             "[unknown Ruby]", "[truncated]", "[Ruby VM]", names::gc, names::compiler, names::profiler}) {
        label({std::string(symbol)});
    }
}

// A signal may have caught a frame before it was filled in.
void Methods::hold(std::span<RawFrame> frames) {
    for (RawFrame& frame : frames) {
        if (frame.kind != FrameKind::ruby) continue;
        if (const auto known = places_.find(frame.address); known != places_.end()) {
            frame.address = known->second;
        } else if (is_frame(frame.address)) {
            held_.push_back({frame.address});
            frame.address = places_[held_.back().object] = held_.size() - 1;
        } else {
            frame = frame_of(Label::unknown);
        }
    }
}

Stack Methods::hold_stack(VmThread thread) {
    const std::span<RawFrame, room_for_ruby_frames> room(room_);
    const auto ask = [&](auto... arguments) { return profile_frames_of(thread, arguments...); };
    size_t count = 0;
    if (thread != 0) count = read_frames(room, ask);
    if (thread == 0) sampler::run_guarded([&] { count = read_ruby_frames(room); });
    const std::span frames = room.first(count);
    hold(frames);
    return {frames.begin(), frames.end()};
}

void Methods::mark() const {
    for (const Held& held : held_) rb.gc_mark_maybe(held.object);
}

// A block bears the name of its method. Code outside methods is told apart by its file.
Methods::Name Methods::ask_for_name(Value frame) {
    const auto call = [&](Value (*function)(Value)) {
        int failed = 0;
        const Value result = rb.protect(function, frame, &failed);
        if (failed != 0) rb.set_errinfo(nil());
        return std::string(text_of(result));
    };
    const std::string path = call(rb.profile_frame_path), method = call(rb.profile_frame_method_name);
    const std::string owner = method.empty() ? "" : without_addresses(call(rb.profile_frame_classpath));
    Name name{.symbol = method};
    if (!path.starts_with("<internal:"))
        name.file = path.starts_with("(eval") ? "(eval)" : recording::ruby_file_at(path).name;
    if (!owner.empty()) {
        name.symbol = owner + (rb.profile_frame_singleton_method_p(frame) == true_value ? '.' : '#') + method;
    } else if (!path.empty()) {
        // While a file is being loaded, some versions show its path.
        const std::string label = call(rb.profile_frame_label);
        const std::string file = name.file.substr(name.file.rfind('/') + 1);
        name.symbol = (label == path ? "<top (required)>" : label) + (file.empty() ? "" : " (" + file + ')');
    }
    return name;
}

RawFrame Methods::label(Name name) {
    const std::lock_guard lock(mutex_);
    if (name.symbol.empty() || (labels_.size() >= max_labels && !labels_.contains(name)))
        return frame_of(Label::unknown);
    const auto [entry, is_new] = labels_.try_emplace(std::move(name), names_.size());
    if (is_new) names_.push_back(&entry->first);
    return {.kind = entry->first.file.empty() ? FrameKind::ruby_vm : FrameKind::ruby, .address = entry->second};
}

void Methods::name_all() {
    for (; named_ < held_.size(); ++named_) {
        const RawFrame resolved = label(ask_for_name(held_[named_].object));
        held_[named_].resolved = resolved;
    }
}

void Methods::resolve(Stack& held) const {
    for (RawFrame& frame : held) {
        if (frame.kind != FrameKind::ruby) continue;
        const int32_t line = frame.position;
        frame = held_[frame.address].resolved;
        if (frame.kind == FrameKind::ruby) frame.position = std::max(line, 0);
    }
    // Before 3.3, Ruby also lists the empty frame that lies below the main script.
    if (version() < 303 && !held.empty() && held.back().kind == FrameKind::ruby && held.back().position == 0) {
        held.pop_back();
    }
}

void Methods::loosen() {
    const int64_t time = sampler::now();
    if (time - loosened_ < longest_hold) return;
    loosened_ = time;
    held_.clear();
    places_.clear();
    named_ = 0;
}

std::string_view Methods::symbol(const RawFrame& resolved) {
    const std::lock_guard lock(mutex_);
    return names_[resolved.address]->symbol;
}

uint32_t Methods::write(const RawFrame& resolved, recording::Writer& writer) {
    const std::lock_guard lock(mutex_);
    const Name& name = *names_[resolved.address];
    return writer.frame({.symbol = name.symbol,
                         .library = name.file,
                         .kind = resolved.kind,
                         .tier = resolved.tier,
                         .line = static_cast<uint32_t>(resolved.position)});
}

}  // namespace perfgap::ruby
