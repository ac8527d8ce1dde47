#pragma once

#include "causes/claims.h"
#include "causes/question.h"

namespace perfgap::causes {

// Each sample charged to the innermost changed method on its stack. Few methods differ between two builds, so these
// tests need little correction for their number.
struct ChangedMethods {
    std::vector<Method> holder;                  // by node; empty where no changed method is on the stack
    std::vector<stats::Difference> differences;  // by method
    // By method: the cost of its calls into the runtime's library that only the costlier side makes, where significant.
    // That has far less noise than the method's whole cost, but other work may have made way for it.
    std::vector<double> new_work;
};

ChangedMethods test_changed_methods(const Program& program, const Ledger& ledger, const Question& question,
                                    double rate);

}  // namespace perfgap::causes
