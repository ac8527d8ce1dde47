#pragma once

#include <tsl/robin_map.h>

#include <bit>
#include <functional>

#include "profile/profile.h"

namespace perfgap::profile {

// Fills a Profile for a reader whose format repeats frames and stacks, storing each once.
class Builder {
public:
    explicit Builder(std::string process_name);

    Profile profile;

    NameId name(std::string_view text) { return profile.names.intern(text); }
    FrameId frame(const Frame& frame);
    FrameId frame(std::string_view symbol, FrameKind kind, std::string_view library = {}, uint32_t line = 0) {
        return frame({name(symbol), name(library), kind, 0, line});
    }
    // The role follows from the name.
    ThreadId thread(std::string_view thread_name, int64_t tid = 0, ProcessId process = {});
    ProcessId process(std::string_view process_name, int64_t pid);

    StackId call(StackId caller, FrameId callee) {
        // Most frames have one callee, which is then the next node. That needs no table and no cache miss.
        const size_t next = index_of(caller) + 1;
        if (next == profile.stacks.size()) return add_node(caller, callee);
        if (profile.stacks[next].caller == caller && profile.stacks[next].frame == callee)
            return static_cast<StackId>(next);
        return branch(caller, callee);
    }

    StackId stack_of(const std::vector<FrameId>& innermost_first) {
        StackId stack = StackId::empty;
        for (size_t i = innermost_first.size(); i > 0; --i) stack = call(stack, innermost_first[i - 1]);
        return stack;
    }

    // For a source that gives only how many samples had this stack.
    void add_merged(std::string_view event, Sample sample, double count);

    // Takes over the frames, stacks and threads of a profile of the same process. The result turns one of its samples
    // into one of this profile's.
    std::function<Sample(Sample)> absorb(const Profile& other);

    // Counts a line that was not understood. `finish` warns of them.
    void skip_line(size_t number);

    // Sets the modules, unless the reader has.
    Profile finish(bool has_modules = false);

private:
    struct Mix {
        size_t operator()(uint64_t key) const { return std::rotl(key * 0x9E3779B97F4A7C15, 32); }
        size_t operator()(const Frame& frame) const {
            return (*this)((*this)(index_of(frame.symbol) << 32 | frame.line) + (index_of(frame.library) << 8) +
                           index_of(frame.kind));
        }
    };

    StackId add_node(StackId caller, FrameId callee) {
        profile.stacks.push_back({caller, callee});
        return static_cast<StackId>(profile.stacks.size() - 1);
    }
    StackId branch(StackId caller, FrameId callee);

    tsl::robin_map<Frame, FrameId, Mix> frames_;
    tsl::robin_map<uint64_t, StackId, Mix> branches_;
    std::map<std::tuple<ProcessId, int64_t, NameId>, ThreadId> threads_;
    std::map<std::pair<int64_t, std::string>, ProcessId> processes_;
    size_t skipped_lines_ = 0, first_skipped_line_ = 0;
};

// A Java method as `package.Class.method`, from the spellings of the JVM, perf maps and other profilers.
// Empty if the text does not look like one.
std::string java_method_name(std::string_view text);

// A native function as another tool spells it, without parameters. Dots stay, as they are a part of Go's names.
std::string foreign_function_name(std::string_view text);

// For sources that may hold any language: Go and Ruby have slashes and dots in names too, but no class before them.
bool has_java_class(std::string_view text);

// Calls `visit(line, number)` for each line, without its ending.
template <typename Visit>
void for_each_line(std::string_view text, Visit visit) {
    const char ending =
        text.substr(0, 1 << 20).find('\n') == std::string_view::npos && text.find('\r') != std::string_view::npos
            ? '\r'
            : '\n';
    for (size_t number = 1; !text.empty(); ++number) {
        std::string_view line = text.substr(0, text.find(ending));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        if (line.ends_with('\r')) line.remove_suffix(1);
        visit(line, number);
    }
}

}  // namespace perfgap::profile
