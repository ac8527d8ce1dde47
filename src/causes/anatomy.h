#pragma once

#include "causes/claims.h"
#include "causes/question.h"

namespace perfgap::causes {

// Says where a claim's change falls, what it consists of, and where its method stands in the source.
Cause describe_claim(const Program& program, const Launches& launches, const Question& question, const Claims& claims,
                     size_t claim);

// What is known of a method from its code and its calls alone.
Cause describe_method(const Program& program, const Question& question, const std::string& name);

// Allocations and exceptions are compared as they are, since a machine's speed changes neither.
stats::Design design_for_counts(const Evidence& evidence, const Launches& launches);

}  // namespace perfgap::causes
