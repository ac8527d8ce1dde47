#pragma once

#include "causes/claims.h"
#include "causes/question.h"

namespace perfgap::causes {

// Claims are named after where the cost falls. This names each after the method to change: a new one within it, a
// changed one that calls it, or a changed one elsewhere that set it up. Claims that get one name become one.
// `holder` is the innermost changed method on each node's stack.
void assign_blame(Claims& claims, const Program& program, const Launches& launches, const Question& question,
                  const std::vector<Method>& holder);

// The changed methods that are known to have run, most often called first.
std::vector<std::string> changed_methods_that_ran(const Program& program, const Question& question);

}  // namespace perfgap::causes
