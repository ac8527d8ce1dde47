#pragma once

#include <array>
#include <functional>

#include "changes/comparison.h"

// What comparing methods means in any language.
namespace perfgap::changes {

template <typename T>
using BothSides = std::array<T, 2>;  // A, then B

// An instruction or a token.
struct Step {
    uint64_t digest = 0;
    uint32_t line = 0;     // 0 where the next step with a line stands for it
    uint64_t targets = 0;  // of a jump; apart, since they also change where later code does
};

// One overload, lambda or definition.
struct Body {
    std::string name;
    uint64_t signature = 0;  // tells overloads apart
    uint64_t traits = 0;     // what else counts beside the steps
    bool is_lambda = false;
    std::vector<Step> steps;
    std::vector<std::string> mentions;
    Place place;
};

inline uint64_t digest_of_text(std::string_view text) { return std::hash<std::string_view>()(text); }

// Without the numbers that compilers give to anonymous classes, lambdas and accessors.
std::string without_numbering(std::string_view name);

// Lists the methods that differ, with their places and those of the `sampled` ones.
CodeComparison compare_bodies(const BothSides<std::vector<Body>>& sides, const std::set<std::string>& sampled);

void merge_into(CodeComparison& whole, CodeComparison part);

}  // namespace perfgap::changes
