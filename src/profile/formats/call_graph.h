#pragma once

#include <cstdint>
#include <vector>

// For sources that count samples by function and by caller, and keep no stacks.
namespace perfgap::profile {

struct GraphFunction {
    struct Call {
        uint32_t caller = 0;
        int64_t count = 0;  // each time that it was on a sampled stack
    };
    int64_t self = 0;
    int64_t total = 0;  // the samples that have it anywhere
    std::vector<Call> callers;
};

struct GuessedStack {
    std::vector<uint32_t> functions;  // innermost first
    int64_t count = 0;
};

// Stacks that give each function exactly its self and total counts, and follow the calls as far as they can. Where a
// function has several callers and several callees, which goes with which is a guess.
std::vector<GuessedStack> guess_stacks(std::vector<GraphFunction> graph);

}  // namespace perfgap::profile
