#pragma once

#include <optional>
#include <string>
#include <vector>

#include "answers/presentation.h"

namespace perfgap::answers {

struct JitRequest {
    std::vector<std::string> a, b;
    std::optional<double> confidence;
    Presentation presentation;
};

// What the JIT compiled or, with `b`, what it compiled on one side only.
report::Document compilations(const JitRequest& request);

}  // namespace perfgap::answers
