#include "profile/formats/builder.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "profile/formats/frame_names.h"
#include "profile/formats/modules.h"
#include "profile/formats/native_names.h"

namespace perfgap::profile {

Builder::Builder(std::string process_name) {
    profile.processes.push_back({.name = std::move(process_name), .ended_cleanly = true});
    thread("[all threads]");
}

FrameId Builder::frame(const Frame& frame) {
    const auto [found, is_new] = frames_.try_emplace(frame, static_cast<FrameId>(profile.frames.size()));
    if (is_new) profile.frames.push_back(frame);
    return found->second;
}

FrameId Builder::ruby_frame(std::string_view label, std::string_view path, uint32_t line) {
    // An anonymous class is named by its address, which differs from run to run.
    static const RE2 address(":0x[0-9a-f]{8,}");
    std::string symbol(label.empty() ? "[unknown Ruby]" : label);
    if (symbol.find(":0x") != std::string::npos) RE2::GlobalReplace(&symbol, address, "");
    if (path.empty() || path == "<cfunc>" || path.starts_with("<internal:")) return frame(symbol, FrameKind::ruby_vm);
    Frame in_file = ruby_frame_in_file(symbol, path.starts_with("(eval") ? "(eval)" : path, *this);
    in_file.line = line;
    return frame(in_file);
}

ThreadId Builder::thread(std::string_view thread_name, int64_t tid, ProcessId process) {
    const auto [found, is_new] =
        threads_.try_emplace({process, tid, name(thread_name)}, static_cast<ThreadId>(profile.threads.size()));
    if (!is_new) return found->second;
    static const RE2 collector(
        "^(GC Thread|GC task|G1 |Gang worker|ZWorker|ZDriver|Shenand(oah |[.][.])|GC Worker|GC Slave)");
    static const RE2 compiler("^(C[12] Comp(ilerThre|[.][.])|JVMCI.*Compiler|JIT Compilation)");
    const std::string text(thread_name);
    const ThreadRole role = RE2::PartialMatch(text, collector)  ? ThreadRole::gc
                            : RE2::PartialMatch(text, compiler) ? ThreadRole::compiler
                                                                : ThreadRole::application;
    profile.threads.push_back({process, tid, name(thread_name), role});
    return found->second;
}

ProcessId Builder::process(std::string_view process_name, int64_t pid) {
    // Threads of one process have different names, so the name tells processes apart only without an id.
    const auto [found, is_new] = processes_.try_emplace({pid, pid > 0 ? "" : std::string(process_name)},
                                                        static_cast<ProcessId>(profile.processes.size()));
    if (is_new) profile.processes.push_back({.pid = pid, .name = std::string(process_name), .ended_cleanly = true});
    return found->second;
}

void Builder::add_merged(std::string_view event, Sample sample, double count) {
    auto samples = profile.samples.find(event);
    if (samples == profile.samples.end()) samples = profile.samples.try_emplace(std::string(event)).first;
    sample.count = static_cast<uint32_t>(std::clamp<double>(std::round(count), 1, UINT32_MAX));
    sample.merged = true;
    append_large(samples->second, sample);
}

std::vector<FrameId> Builder::absorb_frames(const Profile& other) {
    std::vector<FrameId> frames(other.frames.size());
    std::ranges::transform(other.frames, frames.begin(), [&](Frame theirs) {
        theirs.symbol = name(other.names[theirs.symbol]);
        theirs.library = name(other.names[theirs.library]);
        return frame(theirs);
    });
    return frames;
}

void Builder::absorb(const Profile& other) {
    const std::vector<FrameId> frames = absorb_frames(other);
    std::vector<StackId> stacks = large_vector<StackId>(other.stacks.size());
    for (size_t i = 1; i < stacks.size(); ++i) {
        stacks[i] = call(stacks[index_of(other.stacks[i].caller)], frames[index_of(other.stacks[i].frame)]);
    }
    std::vector<ThreadId> threads(other.threads.size());
    std::ranges::transform(other.threads, threads.begin(),
                           [&](const Thread& theirs) { return thread(other.names[theirs.name], theirs.tid); });
    for (const auto& [event, samples] : other.samples) {
        std::vector<Sample>& ours = profile.samples[event];
        for (Sample sample : samples) {
            sample.stack = stacks[index_of(sample.stack)];
            sample.thread = threads[index_of(sample.thread)];
            if (sample.type != NameId::empty) sample.type = name(other.names[sample.type]);
            append_large(ours, sample);
        }
    }
}

void Builder::skip_line(size_t number, size_t count) {
    if (skipped_lines_ == 0) first_skipped_line_ = number;
    skipped_lines_ += count;
}

Profile Builder::finish(bool has_modules) {
    if (skipped_lines_ > 0) {
        profile.warnings.push_back(fmt::format("{} line{} not understood and left out; the first is line {}",
                                               skipped_lines_, skipped_lines_ == 1 ? " was" : "s were",
                                               first_skipped_line_));
    }
    if (!has_modules) assign_modules(profile);
    return std::move(profile);
}

std::string foreign_function_name(std::string_view text) {
    if (text.starts_with("_Z")) return function_name(text);
    static const RE2 with_parameters(R"((.*?[\w>])\(.*\)(?: const)?)");
    std::string name(text);
    RE2::FullMatch(std::string(text), with_parameters, &name);
    return name;
}

bool has_java_class(std::string_view text) {
    static const RE2 class_and_method(R"((^|[./])[A-Z][\w$]*([./+]0x\w+|/\d+)?\.[a-z_$<][\w$>-]*(\(.*)?$)");
    static const RE2 go_package(R"(\.\w+/[a-z]|/\w+\.[A-Z]\w*\.|\.func\d+$)");
    const re2::StringPiece piece(text.data(), text.size());
    return RE2::PartialMatch(piece, class_and_method) && !RE2::PartialMatch(piece, go_package);
}

std::string java_method_name(std::string_view text) {
    // "Ljava/lang/String;::equals", "int java.lang.String.hashCode()", "java/lang/String.equals(Ljava/lang/Object;)Z"
    static const RE2 descriptor(R"(L([\w/$.+-]+);(?:::|\.)([\w$<>-]+)(?:\(.*)?)");
    static const RE2 plain(
        R"((?:[\w.$\[\]]+ )?([\w$]+(?:[./][\w$+-]+)+|[A-Z][\w$]*)(?:\.|::)([\w$-]+|<(?:cl)?init>)(?:\(.*)?)");
    static const RE2 not_java(R"(^[A-Z]\w*::|\.(so|cold|\d+)(\(|$))");
    const std::string whole(text);
    std::string type, method;
    if (!RE2::FullMatch(whole, descriptor, &type, &method) &&
        (!RE2::FullMatch(whole, plain, &type, &method) || RE2::PartialMatch(whole, not_java))) {
        return "";
    }
    const size_t hidden = type.find("/0x");
    std::replace(type.begin(), hidden == std::string::npos ? type.end() : type.begin() + hidden, '/', '.');
    return type + "." + method;
}

}  // namespace perfgap::profile
