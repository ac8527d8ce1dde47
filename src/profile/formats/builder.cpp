#include "profile/formats/builder.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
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

ThreadId Builder::thread(std::string_view thread_name, int64_t tid, ProcessId process) {
    const auto [found, is_new] =
        threads_.try_emplace({process, tid, name(thread_name)}, static_cast<ThreadId>(profile.threads.size()));
    if (!is_new) return found->second;
    static const RE2 collector("^(GC Thread|GC task|G1 |Gang worker|ZWorker|ZDriver|Shenandoah |GC Worker|GC Slave)");
    static const RE2 compiler("^(C[12] CompilerThre|JVMCI.*Compiler|JIT Compilation)");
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

StackId Builder::branch(StackId caller, FrameId callee) {
    const auto [found, is_new] =
        branches_.try_emplace(index_of(caller) << 32 | index_of(callee), static_cast<StackId>(profile.stacks.size()));
    return is_new ? add_node(caller, callee) : found->second;
}

void Builder::add_merged(std::string_view event, Sample sample, double count) {
    auto samples = profile.samples.find(event);
    if (samples == profile.samples.end()) samples = profile.samples.try_emplace(std::string(event)).first;
    sample.count = static_cast<uint32_t>(std::clamp<double>(std::round(count), 1, UINT32_MAX));
    sample.merged = true;
    samples->second.push_back(sample);
}

std::function<Sample(Sample)> Builder::absorb(const Profile& other) {
    std::vector<NameId> names(other.names.size());
    for (size_t i = 0; i < names.size(); ++i) names[i] = name(other.names[static_cast<NameId>(i)]);
    std::vector<FrameId> frames(other.frames.size());
    std::ranges::transform(other.frames, frames.begin(), [&](Frame theirs) {
        theirs.symbol = names[index_of(theirs.symbol)];
        theirs.library = names[index_of(theirs.library)];
        return frame(theirs);
    });
    std::vector<StackId> stacks(other.stacks.size());
    for (size_t i = 1; i < stacks.size(); ++i) {
        stacks[i] = call(stacks[index_of(other.stacks[i].caller)], frames[index_of(other.stacks[i].frame)]);
    }
    std::vector<ThreadId> threads(other.threads.size());
    std::ranges::transform(other.threads, threads.begin(),
                           [&](const Thread& theirs) { return thread(other.names[theirs.name], theirs.tid); });
    return [names = std::move(names), stacks = std::move(stacks), threads = std::move(threads)](Sample sample) {
        sample.stack = stacks[index_of(sample.stack)];
        sample.thread = threads[index_of(sample.thread)];
        sample.type = names[index_of(sample.type)];
        return sample;
    };
}

void Builder::skip_line(size_t number) {
    if (skipped_lines_++ == 0) first_skipped_line_ = number;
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
    static const RE2 class_and_method(R"((^|[./])[A-Z][\w$]*([./+]0x\w+|/\d+)?\.[a-z_$<][\w$>]*(\(.*)?$)");
    static const RE2 go_package(R"(\.\w+/[a-z]|/\w+\.[A-Z]\w*\.|\.func\d+$)");
    const re2::StringPiece piece(text.data(), text.size());
    return RE2::PartialMatch(piece, class_and_method) && !RE2::PartialMatch(piece, go_package);
}

std::string java_method_name(std::string_view text) {
    // "Ljava/lang/String;::equals", "int java.lang.String.hashCode()", "java/lang/String.equals(Ljava/lang/Object;)Z"
    static const RE2 descriptor(R"(L([\w/$.+-]+);(?:::|\.)([\w$<>]+)(?:\(.*)?)");
    static const RE2 plain(
        R"((?:[\w.$\[\]]+ )?([\w$]+(?:[./][\w$+-]+)+|[A-Z][\w$]*)(?:\.|::)([\w$]+|<(?:cl)?init>)(?:\(.*)?)");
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
