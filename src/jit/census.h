#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "jit/run.h"

// What some runs compiled, added up. A figure is NaN where a source does not tell it.
namespace perfgap::jit {

struct TierTotals {
    double compilations = 0, osr = 0;
    double code_bytes = unknown, seconds = unknown;  // of the compilations for which they are known
    double sized = 0, timed = 0;                     // how many those are
};

struct Census {
    std::map<Tier, TierTotals> tiers;
    TierTotals all;
    double methods = 0;
    double recompilations = 0;
    double deoptimisations = 0, failures = 0, native_wrappers = 0, counted_by_jvm = 0;
    double code_bytes = 0, compile_seconds = 0;
    bool lists_all = true;
};

Census census_of(std::span<const CompilerRun> runs);

// A method that was compiled or thrown away again and again.
struct Churn {
    std::string method;
    uint64_t compilations = 0, recompilations = 0, deoptimisations = 0;
    std::string reason;  // the commonest for its deoptimisations
};

// The worst come first.
std::vector<Churn> churn_of(std::span<const CompilerRun> runs);

struct Failure {
    std::string method, reason;
    Tier tier = Tier::none;
    uint64_t count = 0;  // 0 if the JVM refused to try
};

std::vector<Failure> failures_of(std::span<const CompilerRun> runs);

// A method that mostly ran interpreted or in a low tier even in the second half of a run.
struct Laggard {
    std::string method;
    MethodHeat heat;
    double share = 0;        // of the second half's samples in Java code
    Tier tier = Tier::none;  // the best that it is known to have reached
    std::string reason;
};

// The hottest come first.
std::vector<Laggard> laggards_of(std::span<const CompilerRun> runs);

// Why a method may be stuck, by method: it was refused, or else its compilation failed.
tsl::robin_map<NameId, NameId> obstacles_of(const CompilerRun& run);

// What happened in equal slices of time from the JVM's start.
struct Timeline {
    struct Slice {
        std::map<Tier, uint64_t> tiers;
        uint64_t compilations = 0, code_bytes = 0, deoptimisations = 0;
    };
    double slice_seconds = 0;   // a round number
    std::vector<Slice> slices;  // none if no times are known
};

Timeline timeline_of(std::span<const CompilerRun> runs, size_t most_slices);

}  // namespace perfgap::jit
