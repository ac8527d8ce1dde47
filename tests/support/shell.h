#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "support/paths.h"

namespace perfgap::test {

struct Outcome {
    int exit_code = 0;
    std::string out;
    std::string err;

    // Throws with the error output if the command printed no JSON.
    nlohmann::json json() const;
};

// A scratch folder in which commands run under bash, with the built `perfgap` on PATH and the classes of tests/java
// on CLASSPATH.
class Shell : public TempDir {
public:
    Outcome run(const std::string& script) const;
};

// The first row of a report's table whose `column` holds `value`. Throws if there is none.
nlohmann::json find_row(const nlohmann::json& report, const std::string& table, const std::string& column,
                        const std::string& value);

}  // namespace perfgap::test
