#pragma once

#include <optional>

#include "changes/bodies.h"

namespace perfgap::changes {

// A method, or the body of a file, class or module, under the name that its source suggests.
struct Definition {
    Body body;
    uint32_t last_line = 0;
};

using Definitions = std::vector<Definition>;

// The method name of a string that `class_eval` or the like turns into methods.
inline constexpr std::string_view evaluated_string = "(eval)";

// For each file its definitions, outer before inner, or nothing if that Ruby cannot parse it.
std::vector<std::optional<Definitions>> read_definitions(const Path& ruby, std::span<const Path> files);

}  // namespace perfgap::changes
