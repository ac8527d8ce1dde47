#pragma once

#include "causes/inside.h"
#include "causes/question.h"

namespace perfgap::causes {

// The method in which other threads give up what the claim waits for, if one holds most of its change.
std::string holder_of(const Inside& inside, const Program& program, const stats::Design& design);

// Fills in what the anatomy says of waits, apart from their amounts.
void describe_waits(Cause& cause, const Inside& inside, const Program& program, const stats::Design& design,
                    const Question& question);

// Those whose time changed most in that direction, if any did.
std::optional<Pauses> changed_pauses(const Evidence& evidence, double direction);

// Empty unless the cause is mainly a wait or a pause.
std::optional<Kind> kind_of_wait(const Cause& cause);

}  // namespace perfgap::causes
