#pragma once

#include <tsl/robin_set.h>

#include <array>
#include <deque>

#include "jit/formats/hotspot_lines.h"
#include "jit/formats/inlining_messages.h"
#include "jit/formats/method_names.h"

namespace perfgap::jit {

// Finds the caller of each call in a log, and adds the decision to the run.
//
// A line does not name its compilation, and C2 prints its lines only when it has finished, by when other compilations
// have begun. Where the log names threads, that settles it. Otherwise an outermost call goes to the likeliest recent
// compilation: one by the compiler whose words these are, of a method that is long enough, and best of all one that
// is known from earlier lines to make this call at this place.
class InliningTrees {
public:
    InliningTrees(CompilerRun& run, MethodNames& method_names) : run_(run), method_names_(method_names) {}

    void begin(const CompilationLine& line, uint64_t thread);

    // Where outermost calls have their "@".
    size_t first_column() const { return first_column_; }

    // False if the line fits nowhere.
    bool add(const InliningLine& line, uint64_t thread);

private:
    struct Caller {
        MethodNames::Named method;
        uint32_t bytecodes = 0;
    };
    struct Tree {
        uint64_t number = 0;  // counts compilations
        bool by_c2 = false;
        std::vector<Caller> path;  // from the compiled method to the last callee that was inlined
    };
    struct Compiler {
        std::deque<Tree> waiting;  // the newest is first
        Tree current;
    };
    struct Message {
        NameId text{};
        Inlining outcome{};
        Tier speaker = Tier::none;
    };

    Message message_of(std::string_view text);
    Tree* tree_of_outermost(const InliningLine& line, Tier speaker);
    Tree* tree_of(const InliningLine& line, Tier speaker, uint64_t thread);

    CompilerRun& run_;
    MethodNames& method_names_;
    size_t first_column_ = 0;
    uint64_t begun_ = 0, begun_at_last_call_ = 0;
    std::array<Compiler, 2> compilers_;  // C1 and C2
    bool last_was_c2_ = false;
    tsl::robin_map<uint64_t, Tree, NumberHash> threads_;
    tsl::robin_set<uint64_t> call_sites_;
    tsl::robin_map<NameId, Message> messages_;
};

}  // namespace perfgap::jit
