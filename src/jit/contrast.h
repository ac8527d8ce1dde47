#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "jit/run.h"

// What the JIT consistently did on one side only: in at least three of that side's runs in four, and in none of the
// other's. Side 0 is A and side 1 is B.
namespace perfgap::jit {

using Sides = std::array<std::span<const CompilerRun>, 2>;

struct MethodDifference {
    std::string method;
    size_t side = 0;  // on which it is compiled, or compiled better
    size_t runs = 0;
    std::array<Tier, 2> tiers{};                     // the best reached
    std::array<double, 2> shares{unknown, unknown};  // of the samples in Java code
    std::string reason;                              // that the other side's JVM gave
    bool runs_slowly = false;                        // it was seen interpreted or in a low tier on the other side
    bool is_hot = false;                             // and that took much time in every run
    double time = 0;                                 // at which it reached its tier, on average
};

struct CallDifference {
    std::string caller, callee;
    size_t side = 0;  // on which it is inlined
    size_t runs = 0;
    std::array<double, 2> shares{unknown, unknown};
    std::string reason;      // the other side's, in the compiler's words
    std::string_view cause;  // its kind
    uint64_t refusals = 0;
    bool is_hot = false;  // the real call took much time in every run
};

struct MethodContrast {
    std::array<size_t, 2> runs{};  // that list their compilations; there is no contrast unless both sides have one
    std::array<std::vector<MethodDifference>, 2> only;
    std::vector<MethodDifference> better;
    size_t unsteady = 0;  // methods that are compiled in some runs of a side and not in others
};

struct CallContrast {
    std::array<size_t, 2> runs{};  // that have samples or the compiler's decisions
    std::vector<CallDifference> calls;
    // A bound on how many hot calls would differ like this if both sides were the same, since inlining is partly luck.
    double hot_by_chance = 0;
};

// Both list the hottest first. Without samples, what the JVM was told to leave out comes first, and then the methods
// that rose highest and soonest, or the calls that were refused most often.
MethodContrast contrast_methods(const Sides& sides);
CallContrast contrast_calls(const Sides& sides);

}  // namespace perfgap::jit
