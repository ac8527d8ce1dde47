#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <tuple>
#include <vector>

#include "base/hash.h"
#include "profile/child_index.h"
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
    // As Ruby labels it. A method that is written in C has no path, or "<cfunc>".
    FrameId ruby_frame(std::string_view label, std::string_view path, uint32_t line);
    // The role follows from the name.
    ThreadId thread(std::string_view thread_name, int64_t tid = 0, ProcessId process = {});
    ProcessId process(std::string_view process_name, int64_t pid);

    StackId call(StackId caller, FrameId callee) {
        return static_cast<StackId>(children_.find_or_add(profile.stacks, {caller, callee}));
    }

    StackId stack_of(const std::vector<FrameId>& innermost_first) {
        StackId stack = StackId::empty;
        for (size_t i = innermost_first.size(); i > 0; --i) stack = call(stack, innermost_first[i - 1]);
        return stack;
    }

    // For a source that gives only how many samples had this stack.
    void add_merged(std::string_view event, Sample sample, double count);

    // These take over parts of a profile of the same process. The first returns what each of its frames is here.
    std::vector<FrameId> absorb_frames(const Profile& other);
    void absorb(const Profile& other);

    // Counts lines that were not understood. `finish` warns of them.
    void skip_line(size_t number, size_t count = 1);

    // Sets the modules, unless the reader has.
    Profile finish(bool has_modules = false);

private:
    struct FrameHash {
        size_t operator()(const Frame& frame) const {
            return mix_bits(index_of(frame.symbol) << 32 | frame.line,
                            index_of(frame.library) << 8 | index_of(frame.kind));
        }
    };

    tsl::robin_map<Frame, FrameId, FrameHash> frames_;
    ChildIndex<StackNode> children_;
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

}  // namespace perfgap::profile
